"""The Signal operators and CIRCULAR_BUFFER."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenite import (
    Interpreter,
    KernelRunner,
    ModelBuilder,
    ModelError,
    Quantization,
    UnsupportedError,
)
from arenite.schema.options import TYPE_CODES
from assembly import assemble, node, subgraph, tensor
from support import assert_same, check_kernel, check_model, random_values, run_steps, tflm

seeds = st.integers(0, 2**32)


def of_any_size(rng, shape, dtype):
    """Every bit length is equally likely."""
    bounds = np.iinfo(dtype)
    values = rng.integers(bounds.min, bounds.max, shape, dtype, endpoint=True)
    return values >> rng.integers(0, bounds.bits, shape).astype(dtype)


def stream(operator, rng, shape, dtype="int16", **options):
    """A one-node model, and different inputs for several invokes."""
    builder = ModelBuilder()
    made = builder.add(operator, [builder.input(shape, dtype)], **options)
    for output in made if isinstance(made, tuple) else (made,):
        builder.output(output)
    draw = of_any_size if dtype == "uint32" else random_values
    return builder.to_bytes(), [[draw(rng, shape, dtype)] for _ in range(9)]


def check_valid_frames(model, steps, engine):
    """While the flag is false, TFLM leaves the frames unwritten."""
    ours = run_steps(Interpreter(model, engine=engine), steps, 2)
    for (frames, is_valid), expected in zip(ours, tflm(model, steps, 2), strict=True):
        assert is_valid == expected[1]
        if is_valid:
            assert_same(frames, expected[0])


@pytest.mark.parametrize("operator", ["SignalRfft", "SignalIrfft"])
@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
@given(seed=seeds)
def test_fft(engine, operator, dtype, seed):
    rng = np.random.default_rng(seed)
    length = int(rng.choice([4, 6, 10, 16, 30, 64, 120, 180, 400, 512]))
    shape = (2, length + 2 if operator == "SignalIrfft" else rng.integers(length // 2, length + 1))
    if dtype == "float32":
        values = random_values(rng, shape, dtype)
    else:
        bounds = np.iinfo(dtype)
        values = rng.integers(bounds.min, bounds.max, shape, dtype)
        values[1] = rng.choice([bounds.min + (dtype == "int32"), bounds.max], shape[1])
    check_kernel(operator, [values], fft_length=length, T=TYPE_CODES[dtype], engine=engine)


@given(seed=seeds, shift=st.integers(0, 20))
def test_window(engine, seed, shift):
    samples = random_values(np.random.default_rng(seed), (4, 21), "int16")
    check_kernel("SignalWindow", [samples[1:], samples[0]], shift=shift, engine=engine)


@given(seed=seeds, has_minimum=st.booleans())
def test_auto_scale(engine, seed, has_minimum):
    rng = np.random.default_rng(seed)
    samples = random_values(rng, [12], "int16") >> rng.integers(0, 16)
    samples = samples.astype(np.int16)
    if has_minimum:
        samples[rng.integers(12)] = -32768
    check_kernel("SignalFftAutoScale", [samples], engine=engine)


def test_energy(engine):
    pairs = np.append(
        random_values(np.random.default_rng(0), [38], "int16"), np.int16([-32768] * 2)
    )
    whole = check_kernel("SignalEnergy", [pairs], start_index=0, end_index=20, engine=engine)
    band = KernelRunner("SignalEnergy", [pairs], start_index=3, end_index=17, engine=engine)
    band.init_and_prepare()
    band.invoke()
    assert_same(band.output(), np.pad(whole.output()[3:17], 3))


def filter_bank_inputs(rng):
    widths = rng.integers(0, 9, 7)
    columns = np.array(
        [rng.integers(0, 31 - widths), rng.integers(0, 21 - widths), widths], np.int16
    )
    return [of_any_size(rng, [30], "uint32"), *random_values(rng, (2, 20), "int16"), *columns]


@given(seed=seeds)
def test_filter_bank(engine, seed):
    inputs = filter_bank_inputs(np.random.default_rng(seed))
    check_kernel("SignalFilterBank", inputs, num_channels=6, engine=engine)


@given(seed=seeds, bits=st.integers(0, 15))
def test_square_root(engine, seed, bits):
    rng = np.random.default_rng(seed)
    roots = [*of_any_size(rng, [100], "uint32").tolist(), 2**16 - 1, 2**32 - 1]
    edges = [max(0, r * r + offset) for r in roots for offset in (-1, 0, r, r + 1, 2 * r)]
    inputs = [np.array(edges, np.uint64), np.int32(bits)]
    check_kernel("SignalFilterBankSquareRoot", inputs, engine=engine)


@given(seed=seeds, clamping=st.booleans())
def test_spectral_subtraction(engine, seed, clamping):
    rng = np.random.default_rng(seed)
    even, odd, floor = rng.integers(0, 2**14, 3).tolist()
    options = {
        "num_channels": 21,
        "smoothing": even,
        "one_minus_smoothing": 2**14 - even,
        "alternate_smoothing": odd,
        "alternate_one_minus_smoothing": 2**14 - odd,
        "min_signal_remaining": floor,
        "smoothing_bits": int(rng.integers(0, 12)),
        "spectral_subtraction_bits": 14,
        "clamping": clamping,
    }
    model, steps = stream("SignalFilterBankSpectralSubtraction", rng, [21], "uint32", **options)
    check_model(model, steps, output_count=2, engine=engine)


@given(seed=seeds, shift=st.integers(0, 20))
def test_pcan(engine, seed, shift):
    rng = np.random.default_rng(seed)
    inputs = [*of_any_size(rng, (2, 300), "uint32"), random_values(rng, [125], "int16")]
    check_kernel("SignalPCAN", inputs, snr_shift=shift, engine=engine)


@given(seed=seeds, bits=st.integers(0, 8), scale=st.sampled_from([64, 1600, 32768]))
def test_log(engine, seed, bits, scale):
    values = of_any_size(np.random.default_rng(seed), [2000], "uint32")
    options = {"input_correction_bits": bits, "output_scale": scale}
    check_kernel("SignalFilterBankLog", [values], engine=engine, **options)


@given(seed=seeds, delay=st.integers(0, 12))
def test_delay(engine, seed, delay):
    rng = np.random.default_rng(seed)
    check_model(
        *stream("SignalDelay", rng, rng.integers(1, [3, 8]), delay_length=delay), engine=engine
    )


@given(seed=seeds, prefill=st.booleans())
def test_framer(engine, seed, prefill):
    rng = np.random.default_rng(seed)
    rows, frames, step, overlap = rng.integers([1, 1, 1, 0], [3, 4, 5, 8]).tolist()
    options = {"frame_size": step + overlap, "frame_step": step, "prefill": prefill}
    check_valid_frames(*stream("SignalFramer", rng, (rows, frames * step), **options), engine)


@given(seed=seeds)
def test_stacker(engine, seed):
    rng = np.random.default_rng(seed)
    left, right = rng.integers(0, 4, 2).tolist()
    options = {"num_channels": 5, "stacker_left_context": left, "stacker_right_context": right}
    options["stacker_step"] = int(rng.integers(1, left + right + 2))
    check_valid_frames(*stream("SignalStacker", rng, [5], **options), engine)


@given(seed=seeds, dtype=st.sampled_from(["int16", "float32"]))
def test_overlap_add(engine, seed, dtype):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, [3, 4, 9])
    options = {"frame_step": int(rng.integers(1, shape[2] + 1)), "T": TYPE_CODES[dtype]}
    check_model(*stream("SignalOverlapAdd", rng, shape, dtype, **options), engine=engine)


def test_what_follows_a_strided_circular_buffer_waits_for_it(engine):
    def slots(count, **fields):
        return tensor((1, count, 1, 2), "int8", quantization=Quantization(1, 3), **fields)

    source, newest, result = slots(1), slots(1), slots(3)
    first, second = slots(4, is_variable=True), slots(3, is_variable=True)
    pool = {"filter_height": 4, "filter_width": 1, "padding": "VALID"}
    nodes = [
        node("CIRCULAR_BUFFER", [source], [first], cycles_max=2),
        node("MAX_POOL_2D", [first], [newest], **pool),
        node("CIRCULAR_BUFFER", [newest], [second], cycles_max=3),
        node("MAXIMUM", [second, second], [result]),
    ]
    model = assemble(subgraph([source], nodes, [result, newest]))
    steps = random_values(np.random.default_rng(0), (18, 1, *source.shape), "int8")
    interpreter, expected = Interpreter(model, engine=engine), tflm(model, steps, 2)
    for _ in range(2):
        for turn, outputs in enumerate(run_steps(interpreter, steps, 2)[5:]):
            for index, period in enumerate((6, 2)):
                assert_same(outputs[index], expected[5 + turn // period * period][index])
        interpreter.reset()


def test_a_band_outside_the_spectrum_is_refused():
    inputs = filter_bank_inputs(np.random.default_rng(0))
    inputs[3][2], inputs[5][2] = 29, 2
    with pytest.raises(ModelError, match="a band reaches outside"):
        KernelRunner("SignalFilterBank", inputs, num_channels=6).init_and_prepare()


@pytest.mark.parametrize(
    ("length", "error"), [(28, UnsupportedError), ("512", ModelError), (None, ModelError)]
)
def test_a_bad_fft_length_is_refused(length, error):
    with pytest.raises(error, match="length"):
        KernelRunner("SignalRfft", [np.zeros(8, np.int16)], fft_length=length).init_and_prepare()

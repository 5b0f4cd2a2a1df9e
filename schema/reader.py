"""Bytes to a checked Model. The `tflite` package checks nothing, so every index is checked here."""

import hashlib
import math
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np
import tflite
from flatbuffers import flexbuffers
from flatbuffers.number_types import Int32Flags, Uint32Flags

from ..errors import Error, ModelError
from . import compression, limits
from .int4 import unpack_int4
from .limits import check_limit
from .mistakes import explain_foreign_file
from .model import ABSENT, DTYPES, Model, Node, Quantization, Shape, Signature, Subgraph, Tensor
from .options import OPERATOR_NAMES, TYPE_NAMES, read_options

_Item = TypeVar("_Item")
# Vtable slots that the package reads wrongly (the first) or does not know.
_BUILTIN_CODE_SLOT = 10
_EXTERNAL_BUFFER_SLOT = 24


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> Model:
    """Read and check a .tflite model, from a path or from its bytes."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _read(bytes(source))
    path = Path(source)
    with _reading(str(path)):
        try:
            check_limit("file size in bytes", path.stat().st_size, limits.FILE_BYTES)
            data = path.read_bytes()
        except OSError as error:
            raise ModelError(f"cannot be read: {error.strerror}") from None
        return _read(data)


@contextmanager
def _reading(place: str) -> Iterator[None]:
    """Say where a fault lies, and translate what the FlatBuffers runtime raises on bad offsets."""
    try:
        yield
    except Error as error:
        raise type(error)(f"{place}: {error}") from None
    except (struct.error, TypeError, ValueError, IndexError, OverflowError):
        raise ModelError(
            f"{place}: an offset points outside the file, which is cut off or damaged; "
            "download or export it again"
        ) from None


def _read(data: bytes) -> Model:
    check_limit("file size in bytes", len(data), limits.FILE_BYTES)
    if data[4:8] != b"TFL3":
        raise ModelError(explain_foreign_file(data))
    with _reading("model"):
        return _Reader(data).model()


def _pick(items: Sequence[_Item], index: int, what: str) -> _Item:
    if not 0 <= index < len(items):
        raise ModelError(f"{what} {index} does not exist (there are {len(items)})")
    return items[index]


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def _vector(table: Any, field: str) -> np.ndarray:
    values = getattr(table, f"{field}AsNumpy")()
    return values if isinstance(values, np.ndarray) else np.empty(0, np.uint8)


def _tables(table: Any, field: str, limit: int) -> list[Any]:
    count = getattr(table, f"{field}Length")()
    check_limit(f"number of {field.lower()}", count, limit)
    return [getattr(table, field)(index) for index in range(count)]


def _shape(table: Any, field: str) -> Shape:
    extents = _vector(table, field)
    check_limit("rank", extents.size, limits.RANK)
    return tuple(extents.tolist())


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.root: Any = tflite.Model.GetRootAs(data)
        self.buffers = _tables(self.root, "Buffers", limits.TENSORS)
        self.codes = _tables(self.root, "OperatorCodes", limits.OPERATORS)
        self.expanded_bytes = 0
        self.palettes: dict[tuple[int, int], compression.Palette] = {}
        for entry in _tables(self.root, "Metadata", limits.OPERATORS):
            if entry.Name() == compression.METADATA_NAME:
                with _reading("compression metadata"):
                    if self.palettes:
                        raise ModelError("it is given twice")
                    self.palettes = compression.read_palettes(self.buffer(entry.Buffer()).tobytes())

    def model(self) -> Model:
        if (version := self.root.Version()) != 3:
            raise ModelError(f"schema version {version} is not supported; only version 3 exists")
        tables = _tables(self.root, "Subgraphs", limits.OPERATORS)
        if not tables:
            raise ModelError("it has no subgraph")
        check_limit("operators", sum(t.OperatorsLength() for t in tables), limits.OPERATORS)
        check_limit("tensors", sum(t.TensorsLength() for t in tables), limits.TENSORS)
        subgraphs = []
        for index, table in enumerate(tables):
            with _reading(f"subgraph {index}"):
                subgraphs.append(self.subgraph(table, index))
        if self.palettes:
            raise ModelError("its compression metadata names a tensor that does not exist")
        signatures = {
            _text(table.SignatureKey()): _signature(table, subgraphs)
            for table in _tables(self.root, "SignatureDefs", len(subgraphs) * 16)
        }
        digest = hashlib.sha256(self.data).hexdigest()
        return Model(tuple(subgraphs), MappingProxyType(signatures), digest)

    def subgraph(self, table: Any, number: int) -> Subgraph:
        tensors, nodes = [], []
        for index, tensor in enumerate(_tables(table, "Tensors", limits.TENSORS)):
            with _reading(f"tensor {index}"):
                tensors.append(self.tensor(tensor, index, self.palettes.pop((number, index), None)))
        for index, node in enumerate(_tables(table, "Operators", limits.OPERATORS)):
            with _reading(f"node {index}"):
                nodes.append(self.node(node, index, tensors))
        inputs, outputs = _operands(table, "Inputs", tensors), _operands(table, "Outputs", tensors)
        return Subgraph(_text(table.Name()), tuple(tensors), tuple(nodes), inputs, outputs)

    def tensor(self, table: Any, index: int, palette: compression.Palette | None) -> Tensor:
        shape, signature = _shape(table, "Shape"), _shape(table, "ShapeSignature")
        # Tools that edit a graph leave signatures stale, so only their open axes count.
        open_axes = {axis for axis, extent in enumerate(signature) if extent == -1}
        declared = tuple(-1 if axis in open_axes else extent for axis, extent in enumerate(shape))
        shape = tuple(1 if extent == -1 else extent for extent in shape)
        if min(shape, default=0) < 0:
            raise ModelError(f"its shape {shape} has a negative extent")
        type_name = _storage_type(table)
        data = None
        if type_name in DTYPES:
            size = math.prod(max(extent, 1) for extent in shape)
            check_limit("size in bytes", size * DTYPES[type_name].itemsize, limits.TENSOR_BYTES)
            data = None if palette else _values(self.buffer(table.Buffer()), type_name, shape)
        tensor = Tensor(
            name=_text(table.Name()) or f"tensor_{index}",
            shape=shape,
            type=type_name,
            quantization=_quantization(table.Quantization(), type_name, shape),
            data=data,
            is_variable=bool(table.IsVariable()),
            declared_shape=declared if declared or table.HasRank() else None,
        )
        if palette is None:
            return tensor
        self.expanded_bytes += tensor.size * DTYPES.get(type_name, DTYPES["int8"]).itemsize
        check_limit("expanded size of compressed tensors", self.expanded_bytes, limits.FILE_BYTES)
        packed, values = self.buffer(table.Buffer()), self.buffer(palette.value_buffer)
        return replace(tensor, data=compression.expand(tensor, packed, values, palette.index_bits))

    def buffer(self, index: int) -> np.ndarray:
        if index == 0 and not self.buffers:
            return np.empty(0, np.uint8)
        table = _pick(self.buffers, index, "buffer")
        if table.Offset() > 1:
            return np.frombuffer(self.data, np.uint8, table.Size(), table.Offset())
        return _vector(table, "Data")

    def node(self, table: Any, index: int, tensors: Sequence[Tensor]) -> Node:
        entry = _pick(self.codes, table.OpcodeIndex(), "operator code")
        newer_field = entry._tab.GetSlot(_BUILTIN_CODE_SLOT, 0, Int32Flags)
        code = max(entry.DeprecatedBuiltinCode(), newer_field)
        is_custom = code == tflite.BuiltinOperator.CUSTOM
        if is_custom:
            operator, options = _text(entry.CustomCode()), self.custom_options(table)
        else:
            operator = OPERATOR_NAMES.get(code, f"builtin operator {code}")
            options = read_options(operator, table.BuiltinOptionsType(), table.BuiltinOptions())
        inputs = _operands(table, "Inputs", tensors, may_be_absent=True)
        outputs = _operands(table, "Outputs", tensors)
        return Node(operator, inputs, outputs, MappingProxyType(options), is_custom, index)

    def custom_options(self, table: Any) -> dict[str, Any]:
        """A FlexBuffers map by convention; anything else is handed on as `custom_options`."""
        start = table.LargeCustomOptionsOffset()
        raw = self.data[start : start + table.LargeCustomOptionsSize()] if start > 1 else b""
        raw = raw or _vector(table, "CustomOptions").tobytes()
        try:
            return dict(flexbuffers.GetRoot(raw).AsMap.Value) if raw else {}
        except Exception:  # the library has no error type of its own
            return {"custom_options": raw}


def _operands(
    table: Any, field: str, tensors: Sequence[Tensor], may_be_absent: bool = False
) -> tuple[Tensor, ...]:
    indices = _vector(table, field)
    check_limit(f"number of {field.lower()}", indices.size, limits.TENSORS)
    return tuple(
        ABSENT if index == -1 and may_be_absent else _pick(tensors, index, "tensor")
        for index in indices.tolist()
    )


def _storage_type(table: Any) -> str:
    """The type's name, with a prefix that no kernel accepts if the storage is not plain."""
    name = TYPE_NAMES.get(table.Type(), f"type {table.Type()} (newer than this release)")
    if table.Sparsity() is not None:
        return f"sparse {name}"
    if table._tab.GetSlot(_EXTERNAL_BUFFER_SLOT, 0, Uint32Flags):
        return f"{name} stored in another file"
    if (quantization := table.Quantization()) is not None and quantization.DetailsType():
        return f"blockwise-quantised {name}"
    return name


def _values(raw: np.ndarray, type_name: str, shape: Shape) -> np.ndarray | None:
    count, dtype = math.prod(shape), DTYPES[type_name]
    if not raw.size:
        return None
    needed = (count + 1) // 2 if type_name == "int4" else count * dtype.itemsize
    if raw.size < needed:
        raise ModelError(
            f"{type_name}{list(shape)} needs {needed} bytes; its buffer has {raw.size}"
        )
    if type_name == "int4":
        values = unpack_int4(raw[:needed], count)
    elif type_name == "bool":
        values = raw[:needed] != 0
    else:
        values = np.require(raw[:needed].view(dtype), requirements="A")
    values.flags.writeable = False
    return values.reshape(shape)


def _quantization(table: Any, type_name: str, shape: Shape) -> Quantization | None:
    if table is None or type_name not in DTYPES or DTYPES[type_name].kind not in "iu":
        return None
    scales, zero_points = _vector(table, "Scale"), _vector(table, "ZeroPoint")
    if not scales.size or not zero_points.size:
        return None
    if zero_points.size not in (1, scales.size):
        raise ModelError(f"it has {scales.size} scales but {zero_points.size} zero points")
    # Real files give a one-dimensional bias the axis of its weights.
    axis = table.QuantizedDimension() if len(shape) > 1 and scales.size > 1 else 0
    if scales.size > 1 and _pick(shape, axis, "quantised axis") != scales.size:
        raise ModelError(f"it has {scales.size} scales for axis {axis} of shape {list(shape)}")
    if not (np.isfinite(scales) & (scales >= 0)).all():
        raise ModelError("a scale is negative or not finite")
    bounds = np.iinfo(DTYPES[type_name])
    if int(zero_points.min()) < bounds.min or int(zero_points.max()) > bounds.max:
        raise ModelError(f"a zero point is outside the range of {type_name}")
    return Quantization(scales, zero_points, axis)


def _signature(table: Any, subgraphs: Sequence[Subgraph]) -> Signature:
    tensors = _pick(subgraphs, table.SubgraphIndex(), "a signature's subgraph").tensors
    inputs, outputs = (
        {
            _text(entry.Name()): _pick(tensors, entry.TensorIndex(), "a signature's tensor")
            for entry in _tables(table, field, limits.TENSORS)
        }
        for field in ("Inputs", "Outputs")
    )
    return Signature(table.SubgraphIndex(), MappingProxyType(inputs), MappingProxyType(outputs))

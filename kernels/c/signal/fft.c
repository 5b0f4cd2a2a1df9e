/* Real Fourier transforms, as a complex transform of half the length, in place in the output.
 * kernels/primitives/signal/fft.py is the twin. Complex values are stored as pairs of T_VALUE. */

typedef struct {
  int32_t points;
  int32_t stages;
  const uint8_t *radices;
  const uint16_t *places; /* where each point goes before the first stage */
  const T_VALUE *twiddles;
  const T_VALUE *real_twiddles;
} ar_fft;

#define ar_fft_round_fixed(product) \
  ((T_VALUE)(((product) + ((T_WIDE)1 << (N_FRACTION_BITS - 1))) >> N_FRACTION_BITS))

#define ar_fft_divide_fixed(value, by) \
  ar_fft_round_fixed((T_WIDE)(value) * ((((T_WIDE)1 << N_FRACTION_BITS) - 1) / (by)))

#define ar_fft_halve_fixed(value) ((int32_t)(value) >> 1)

#define ar_fft_round_float(product) (product)

/* Only integers are scaled down to stay in range. */
#define ar_fft_divide_float(value, by) ((void)(by), (value))

#define ar_fft_halve_float(value) ((value) * 0.5f)

typedef struct {
  T_WIDE re;
  T_WIDE im;
} ar_complex;

AR_INLINE ar_complex ar_complex_of(T_WIDE re, T_WIDE im) {
  const ar_complex value = {re, im};
  return value;
}

AR_INLINE ar_complex ar_complex_add(ar_complex a, ar_complex b) {
  return ar_complex_of(a.re + b.re, a.im + b.im);
}

AR_INLINE ar_complex ar_complex_subtract(ar_complex a, ar_complex b) {
  return ar_complex_of(a.re - b.re, a.im - b.im);
}

AR_INLINE ar_complex ar_complex_times_i(ar_complex a) { return ar_complex_of(-a.im, a.re); }

AR_INLINE ar_complex ar_complex_scale(ar_complex a, T_VALUE by) {
  return ar_complex_of(F_ROUND(a.re * by), F_ROUND(a.im * by));
}

AR_INLINE ar_complex ar_complex_rotate(ar_complex a, const T_VALUE *by) {
  return ar_complex_of(F_ROUND(a.re * by[0] - a.im * by[1]), F_ROUND(a.re * by[1] + a.im * by[0]));
}

AR_INLINE ar_complex ar_complex_divided(T_VALUE re, T_VALUE im, int32_t by) {
  return ar_complex_of(F_DIVIDE(re, by), F_DIVIDE(im, by));
}

AR_INLINE void ar_complex_store(T_VALUE *pair, ar_complex value) {
  pair[0] = (T_VALUE)value.re;
  pair[1] = (T_VALUE)value.im;
}

/* Stores middle + offset and middle - offset. */
AR_INLINE void ar_complex_spread(T_VALUE *plus, T_VALUE *minus, ar_complex middle,
                                 ar_complex offset) {
  ar_complex_store(plus, ar_complex_add(middle, offset));
  ar_complex_store(minus, ar_complex_subtract(middle, offset));
}

/* Transforms the points `x` into out[0], out[gap] and so on. */
AR_INLINE void ar_butterfly(const ar_fft *p, int32_t radix, const ar_complex *x, T_VALUE *out,
                            int32_t gap) {
  if (radix == 2) {
    ar_complex_spread(out, out + gap, x[0], x[1]);
    return;
  }
  const ar_complex outer_sum = ar_complex_add(x[1], x[radix - 1]);
  const ar_complex outer_turn = ar_complex_subtract(x[1], x[radix - 1]);
  T_VALUE *const second = out + gap, *const last = out + (radix - 1) * gap;
  if (radix == 4) {
    ar_complex_spread(out, out + 2 * gap, ar_complex_add(x[0], x[2]), outer_sum);
    ar_complex_spread(N_INVERSE ? second : last, N_INVERSE ? last : second,
                      ar_complex_subtract(x[0], x[2]), ar_complex_times_i(outer_turn));
    return;
  }
  const T_VALUE *one = p->twiddles + 2 * (p->points / radix);
  const ar_complex total = ar_complex_add(x[0], outer_sum);
  if (radix == 3) {
    const ar_complex half = ar_complex_of(F_HALVE(outer_sum.re), F_HALVE(outer_sum.im));
    ar_complex_store(out, total);
    ar_complex_spread(second, last, ar_complex_subtract(x[0], half),
                      ar_complex_times_i(ar_complex_scale(outer_turn, one[1])));
    return;
  }
  const T_VALUE *two = one + 2 * (p->points / radix);
  const ar_complex inner_sum = ar_complex_add(x[2], x[3]);
  const ar_complex inner_turn = ar_complex_subtract(x[2], x[3]);
  const ar_complex near_sum =
      ar_complex_add(ar_complex_scale(outer_sum, one[0]), ar_complex_scale(inner_sum, two[0]));
  const ar_complex far_sum =
      ar_complex_add(ar_complex_scale(outer_sum, two[0]), ar_complex_scale(inner_sum, one[0]));
  const ar_complex near_turn =
      ar_complex_add(ar_complex_scale(outer_turn, one[1]), ar_complex_scale(inner_turn, two[1]));
  const ar_complex far_turn = ar_complex_subtract(ar_complex_scale(outer_turn, two[1]),
                                                  ar_complex_scale(inner_turn, one[1]));
  ar_complex_store(out, ar_complex_add(total, inner_sum));
  ar_complex_spread(second, last, ar_complex_add(x[0], near_sum), ar_complex_times_i(near_turn));
  ar_complex_spread(out + 2 * gap, out + 3 * gap, ar_complex_add(x[0], far_sum),
                    ar_complex_times_i(far_turn));
}

/* Joins transforms of `span` points, `radix` at a time. */
AR_INLINE void ar_fft_stage(const ar_fft *p, T_VALUE *values, int32_t radix, int32_t span) {
  const int32_t groups = p->points / (radix * span), gap = 2 * span;
  for (int32_t k = 0; k < span; k++) {
    for (int32_t group = 0; group < groups; group++) {
      T_VALUE *const first = values + group * radix * gap + 2 * k;
      ar_complex x[5];
      AR_UNROLL(5)
      for (int32_t n = 0; n < radix; n++) {
        x[n] = ar_complex_divided(first[n * gap], first[n * gap + 1], radix);
        if (n) x[n] = ar_complex_rotate(x[n], p->twiddles + 2 * n * k * groups);
      }
      ar_butterfly(p, radix, x, first, gap);
    }
  }
}

AR_KERNEL void ar_fft_stages(const ar_fft *p, T_VALUE *values) {
  for (int32_t stage = 0, span = 1; stage < p->stages; span *= p->radices[stage++]) {
    const int32_t radix = p->radices[stage];
    if (N_ODD_RADICES && radix == 5) ar_fft_stage(p, values, 5, span);
    if (N_ODD_RADICES && radix == 3) ar_fft_stage(p, values, 3, span);
    if (radix == 2) ar_fft_stage(p, values, 2, span);
    if (radix == 4) ar_fft_stage(p, values, 4, span);
  }
}

/* Between the spectrum of the real signal and that of its pairs, for points k and n - k. */
AR_INLINE void ar_mix_mirrored(const ar_fft *p, const T_VALUE *values, int32_t k,
                               ar_complex *results) {
  const T_VALUE *const mirror = values + 2 * (p->points - k);
  const ar_complex low = ar_complex_divided(values[2 * k], values[2 * k + 1], 2);
  const ar_complex high = ar_complex_divided(mirror[0], (T_VALUE)(-(T_WIDE)mirror[1]), 2);
  const ar_complex turned =
      ar_complex_rotate(ar_complex_subtract(low, high), p->real_twiddles + 2 * (k - 1));
  results[0] = ar_complex_add(ar_complex_add(low, high), turned);
  results[1] = ar_complex_subtract(ar_complex_add(low, high), turned);
  results[1].im = -results[1].im;
}

AR_KERNEL void ar_rfft(const ar_fft *p, const T_VALUE *input, T_VALUE *output, int32_t rows,
                       int32_t samples) {
  const int32_t points = p->points;
  for (; rows > 0; rows--, input += samples, output += 2 * points + 2) {
    for (int32_t k = 0; k < points; k++) {
      T_VALUE *const pair = output + 2 * p->places[k];
      pair[0] = 2 * k < samples ? input[2 * k] : 0;
      pair[1] = 2 * k + 1 < samples ? input[2 * k + 1] : 0;
    }
    ar_fft_stages(p, output);
    const ar_complex sums = ar_complex_divided(output[0], output[1], 2);
    ar_complex_spread(output, output + 2 * points, ar_complex_of(sums.re, 0),
                      ar_complex_of(sums.im, 0));
    for (int32_t k = 1; k <= points / 2; k++) {
      ar_complex doubled[2];
      ar_mix_mirrored(p, output, k, doubled);
      for (int32_t side = 0; side < 2; side++) {
        ar_complex_store(output + 2 * (side ? points - k : k),
                         ar_complex_of(F_HALVE(doubled[side].re), F_HALVE(doubled[side].im)));
      }
    }
  }
}

AR_KERNEL void ar_irfft(const ar_fft *p, const T_VALUE *input, T_VALUE *output, int32_t rows,
                        int32_t samples, T_VALUE gain) {
  const int32_t points = p->points;
  for (; rows > 0; rows--, input += samples + 2, output += samples) {
    const T_WIDE first = input[0], last = input[samples];
    ar_complex_store(output,
                     ar_complex_divided((T_VALUE)(first + last), (T_VALUE)(first - last), 2));
    for (int32_t k = 1; k <= points / 2; k++) {
      ar_complex mixed[2];
      ar_mix_mirrored(p, input, k, mixed);
      ar_complex_store(output + 2 * p->places[k], mixed[0]);
      ar_complex_store(output + 2 * p->places[points - k], mixed[1]);
    }
    ar_fft_stages(p, output);
    if (gain != 1) {
      for (int32_t i = 0; i < samples; i++) output[i] = (T_VALUE)(output[i] * gain);
    }
  }
}

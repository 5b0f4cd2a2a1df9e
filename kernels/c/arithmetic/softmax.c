/* Softmax over rows of `depth` elements. */

AR_INLINE T_INPUT ar_row_maximum(const T_INPUT *row, int32_t depth) {
  T_INPUT maximum = row[0];
  for (int32_t i = 1; i < depth; i++) maximum = AR_MAX(maximum, row[i]);
  return maximum;
}

typedef struct {
  float beta;
} ar_softmax_float_parameters;

AR_KERNEL void ar_softmax_float(const float *input, float *output, int32_t rows, int32_t depth,
                                const ar_softmax_float_parameters *p) {
  for (; rows > 0; rows--, input += depth, output += depth) {
    const float maximum = ar_row_maximum(input, depth);
    float sum = 0;
    for (int32_t i = 0; i < depth; i++) sum += output[i] = expf((input[i] - maximum) * p->beta);
    for (int32_t i = 0; i < depth; i++) output[i] /= sum;
  }
}

/* `powers` is in Q0, by distance below the row's maximum. */
typedef struct {
  const int32_t *powers;
  int32_t last_gap;
  int32_t lowest;
} ar_softmax8_parameters;

/* In Q12. It saturates, which takes a row of 4,096 elements or more. */
AR_INLINE int32_t ar_sum_of_powers(const T_INPUT *row, int32_t depth, int32_t maximum,
                                   const int32_t *powers, int32_t last_gap) {
  uint32_t sum = 0;
  for (int32_t i = 0; i < depth; i++) {
    sum += ((uint32_t)powers[AR_MIN(maximum - row[i], last_gap)] + (1 << 11)) >> 12;
    if (sum > INT32_MAX) return INT32_MAX;
  }
  return (int32_t)sum;
}

AR_KERNEL void ar_softmax8(const T_INPUT *input, T_OUTPUT *output, int32_t rows, int32_t depth,
                           const ar_softmax8_parameters *p) {
  const int32_t bits = 8 * sizeof(T_OUTPUT), last_gap = p->last_gap, lowest = p->lowest;
  const int32_t *powers = p->powers;
  for (; rows > 0; rows--, input += depth, output += depth) {
    const int32_t maximum = ar_row_maximum(input, depth);
    const ar_multiplier inverse =
        ar_reciprocal(ar_sum_of_powers(input, depth, maximum, powers, last_gap));
    const int32_t to_halves = AR_MIN(11 - bits - inverse.exponent, 31);
    for (int32_t i = 0; i < depth; i++) {
      const int32_t power = powers[AR_MIN(maximum - input[i], last_gap)];
      const int32_t halves = ar_doubling_high_multiply(power, inverse.mantissa) >> to_halves;
      output[i] = (T_OUTPUT)(AR_MIN((halves + 1) >> 1, (1 << bits) - 1) + lowest);
    }
  }
}

typedef struct {
  ar_multiplier multiplier;
  const int16_t *exp_table;
  const int16_t *reciprocal_table;
} ar_softmax16_parameters;

AR_KERNEL void ar_softmax16(const int16_t *input, int16_t *output, int32_t rows, int32_t depth,
                            const ar_softmax16_parameters *p) {
  for (; rows > 0; rows--, input += depth, output += depth) {
    const int32_t maximum = ar_row_maximum(input, depth);
    uint32_t sum = 0;
    for (int32_t i = 0; i < depth; i++) {
      const int32_t gap = ar_rescale(input[i] - maximum, p->multiplier);
      output[i] = ar_interpolate16(p->exp_table, AR_CLAMP(gap, -65535, 0) + 32767);
      sum = AR_MIN(sum + (uint32_t)output[i], (uint32_t)INT32_MAX);
    }
    const int32_t zeros = ar_leading_zero_bits(sum);
    const int32_t centred = (int32_t)(((sum << (zeros - 1)) + (1 << 13)) >> 14) - 3 * 32768;
    const int32_t inverse = ar_interpolate16(p->reciprocal_table, AR_MIN(centred, 32767));
    for (int32_t i = 0; i < depth; i++) {
      const int32_t share = (((output[i] * inverse) >> (30 - zeros)) + 1) >> 1;
      output[i] = (int16_t)AR_MIN(share, 32767);
    }
  }
}

AR_KERNEL void ar_log_softmax_float(const float *input, float *output, int32_t rows,
                                    int32_t depth) {
  for (; rows > 0; rows--, input += depth, output += depth) {
    const float maximum = ar_row_maximum(input, depth);
    float sum = 0;
    for (int32_t i = 0; i < depth; i++) sum += expf(input[i] - maximum);
    const float log_sum = logf(sum);
    for (int32_t i = 0; i < depth; i++) output[i] = input[i] - maximum - log_sum;
  }
}

typedef struct {
  const int32_t *powers;
  int32_t last_gap;
  ar_multiplier multiplier;
  int32_t radius;
  int32_t highest;
} ar_log_softmax8_parameters;

AR_KERNEL void ar_log_softmax8(const T_INPUT *input, T_INPUT *output, int32_t rows, int32_t depth,
                               const ar_log_softmax8_parameters *p) {
  const int32_t least = -(16 << 26); /* in Q5; any less gives the lowest output too */
  for (; rows > 0; rows--, input += depth, output += depth) {
    const int32_t maximum = ar_row_maximum(input, depth);
    const int32_t log_sum =
        ar_logarithm(ar_sum_of_powers(input, depth, maximum, p->powers, p->last_gap));
    for (int32_t i = 0; i < depth; i++) {
      const int32_t gap = maximum - input[i];
      const int32_t scaled = gap <= p->radius ? ar_rescale(-gap, p->multiplier) : least;
      const int32_t steps = ar_rounding_shift_right(AR_MAX(scaled, least) - log_sum, 22);
      output[i] = (T_INPUT)(AR_MAX(steps, -255) + p->highest);
    }
  }
}

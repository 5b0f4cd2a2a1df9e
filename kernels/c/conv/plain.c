/* The convolution that takes every type and group count, and reads weights where they lie. Each
 * input value serves up to N_LANES filters of its group at once. */

typedef struct {
  ar_rows rows;
  T_NUMBER input_zero_point;
  T_NUMBER weight_zero_point;
  T_NUMBER output_zero_point;
  const T_NUMBER *rescalers; /* mantissa and exponent pairs, or weight scales, or NULL */
  T_NUMBER low;
  T_NUMBER high;
} ar_conv_plain_parameters;

#define ar_element_at(array, index) (array)[index]

AR_INLINE int32_t ar_int4_at(const uint8_t *packed, int32_t index) {
  return (((packed[index >> 1] >> (index & 1) * 4) & 15) ^ 8) - 8;
}

/* Placing the bits in a float and scaling by 2^112 rebiases the exponent. Subnormals are made
 * from an integer, since some chips flush subnormal floats to zero. */
AR_INLINE float ar_float16_at(const uint16_t *array, int32_t index) {
  const uint32_t half = array[index], magnitude = half & 0x7FFF;
  const uint32_t bits = (magnitude << 13) + (magnitude < 0x7C00 ? 0x38000000 : 0x70000000);
  float value;
  memcpy(&value, &bits, sizeof value);
  if (magnitude < 0x400) value = (float)magnitude * (1.0f / 16777216.0f);
  return half >> 15 ? -value : value;
}

AR_INLINE float ar_finish_plain_float(const ar_conv_plain_parameters *p, float sum, float bias,
                                      int32_t index) {
  return (p->rescalers ? sum * p->rescalers[index] : sum) + bias;
}

AR_INLINE int32_t ar_finish_plain(const ar_conv_plain_parameters *p, uint32_t sum, uint32_t bias,
                                  int32_t index) {
  const ar_multiplier multiplier = {p->rescalers[2 * index], p->rescalers[2 * index + 1]};
  return ar_wrapping_add(ar_rescale((int32_t)(sum + bias), multiplier), p->output_zero_point);
}

AR_INLINE int32_t ar_finish_plain_wide(const ar_conv_plain_parameters *p, uint64_t sum,
                                       uint64_t bias, int32_t index) {
  const ar_multiplier multiplier = {p->rescalers[2 * index], p->rescalers[2 * index + 1]};
  return ar_wrapping_add(ar_rescale_wide((int64_t)(sum + bias), multiplier), p->output_zero_point);
}

/* `lanes` filters from `channel` on, over the window whose corner is (top, left). */
AR_INLINE void ar_sum_filters(const ar_conv_plain_parameters *p, const T_INPUT *image, int32_t top,
                              int32_t left, const T_WEIGHT *weights, int32_t channel, int lanes,
                              T_SUM *results) {
  ar_running_sums sums = {{0}, 0};
  for (int32_t row = 0; row < N_FILTER_Y; row++) {
    const int32_t y = top + row * N_DILATION_Y;
    if (N_IS_PADDED && (uint32_t)y >= (uint32_t)p->rows.input) continue;
    AR_UNROLL(N_UNROLL_COLUMNS)
    for (int32_t column = 0; column < N_FILTER_X; column++) {
      const int32_t x = left + column * N_DILATION_X;
      if (N_IS_PADDED && (uint32_t)x >= N_INPUT_X) continue;
      const T_INPUT *pixel = image + (y * N_INPUT_X + x) * N_INPUT_CHANNELS;
      const int32_t tap = channel * N_FILTER_STEP + row * N_ROW_STEP + column * N_COLUMN_STEP;
      F_SUM_TAP(&sums, pixel, p->input_zero_point, weights, tap, lanes);
    }
  }
  const T_SUM excess = N_HAS_WEIGHT_OFFSET ? sums.inputs * (T_SUM)p->weight_zero_point : 0;
  AR_UNROLL(N_LANES)
  for (int lane = 0; lane < lanes; lane++) results[lane] = sums.lane[lane] - excess;
}

AR_KERNEL void ar_conv_plain_pixel(const ar_conv_plain_parameters *p, const T_INPUT *image,
                                   int32_t top, int32_t left, const T_WEIGHT *weights,
                                   const T_BIAS *bias, T_OUTPUT *output) {
  enum { GROUP_SIZE = N_CHANNELS / (N_INPUT_CHANNELS / N_DEPTH), SPARE = GROUP_SIZE % N_LANES };
  const ar_conv_plain_parameters own = *p; /* a copy, which stores to the output cannot alias */
  for (int32_t channel = 0; channel < N_CHANNELS; image += N_DEPTH) {
    for (const int32_t end = channel + GROUP_SIZE; channel < end;) {
      const int lanes = SPARE != 0 && end - channel == SPARE ? (int)SPARE : N_LANES;
      T_SUM sums[N_LANES] = {0};
      if (lanes == N_LANES) {
        ar_sum_filters(&own, image, top, left, weights, channel, N_LANES, sums);
      } else {
        ar_sum_filters(&own, image, top, left, weights, channel, SPARE, sums);
      }
      for (int lane = 0; lane < lanes; lane++, channel++) {
        const T_SUM start = N_HAS_BIAS ? (T_SUM)bias[channel] : 0;
        const T_NUMBER value = F_FINISH(&own, sums[lane], start, channel * N_SCALE_STEP);
        output[channel] = (T_OUTPUT)F_CLAMP(value, &own);
      }
    }
  }
}

AR_KERNEL void ar_conv_plain(const ar_conv_plain_parameters *p, const T_INPUT *input,
                             const T_WEIGHT *weights, const T_BIAS *bias, T_OUTPUT *output) {
  for (int32_t batch = 0; batch < p->rows.batches; batch++) {
    for (int32_t y = 0; y < p->rows.output; y++) {
      for (int32_t x = 0; x < N_OUTPUT_X; x++, output += N_CHANNELS) {
        ar_conv_plain_pixel(p, input, y * N_STRIDE_Y - p->rows.padding,
                            x * N_STRIDE_X - N_PADDING_X, weights, bias, output);
      }
    }
    input += p->rows.input * N_INPUT_X * N_INPUT_CHANNELS;
  }
}

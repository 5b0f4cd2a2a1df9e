/* The convolution that takes every type, group count and weight layout. */

typedef struct {
  ar_window window;
  int32_t group_depth;
  int32_t weight_steps[4]; /* by output channel, row, column and input channel */
  T_NUMBER input_zero_point;
  T_NUMBER weight_zero_point;
  T_NUMBER output_zero_point;
  const T_NUMBER *rescalers; /* mantissa and exponent pairs, or weight scales, or NULL */
  int32_t per_channel;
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

/* One filter over the window whose corner is (top, left). Integer sums are unsigned, to wrap. */
AR_INLINE T_SUM ar_sum_window(const ar_conv_plain_parameters *p, const T_INPUT *image, int32_t top,
                              int32_t left, const T_WEIGHT *weights, int32_t channel) {
  const ar_window *w = &p->window;
  const int32_t *steps = p->weight_steps;
  T_SUM sum = 0;
  for (int32_t row = 0; row < w->filter_y; row++) {
    const int32_t y = top + row * w->dilation_y;
    if (y < 0 || y >= w->input_y) continue;
    for (int32_t column = 0; column < w->filter_x; column++) {
      const int32_t x = left + column * w->dilation_x;
      if (x < 0 || x >= w->input_x) continue;
      const T_INPUT *pixel = image + (y * w->input_x + x) * w->input_channels;
      int32_t index = channel * steps[0] + row * steps[1] + column * steps[2];
      for (int32_t k = 0; k < p->group_depth; k++, index += steps[3]) {
        sum += (T_SUM)(pixel[k] - p->input_zero_point) *
               (T_SUM)(F_WEIGHT(weights, index) - p->weight_zero_point);
      }
    }
  }
  return sum;
}

AR_KERNEL void ar_conv_plain(const ar_conv_plain_parameters *p, const T_INPUT *input,
                             const T_WEIGHT *weights, const T_BIAS *bias, T_OUTPUT *output) {
  const ar_window *w = &p->window;
  const int32_t group_size = w->output_channels / (w->input_channels / p->group_depth);
  for (int32_t batch = 0; batch < w->batches; batch++) {
    const T_INPUT *image = input + batch * w->input_y * w->input_x * w->input_channels;
    for (int32_t y = 0; y < w->output_y; y++) {
      for (int32_t x = 0; x < w->output_x; x++) {
        const int32_t top = y * w->stride_y - w->padding_y, left = x * w->stride_x - w->padding_x;
        const T_INPUT *group = image;
        for (int32_t channel = 0, in_group = 0; channel < w->output_channels; channel++) {
          const T_SUM sum = ar_sum_window(p, group, top, left, weights, channel);
          const T_NUMBER value =
              F_FINISH(p, sum, bias ? (T_SUM)bias[channel] : 0, p->per_channel ? channel : 0);
          *output++ = (T_OUTPUT)AR_CLAMP(value, p->low, p->high);
          if (++in_group == group_size) in_group = 0, group += p->group_depth;
        }
      }
    }
  }
}

/* Totals that are gathered a few rows at a time. */

AR_KERNEL void ar_accumulate_channels(const T_VALUE *input, int32_t *totals, int32_t pixels) {
  for (int32_t channel = 0; channel < N_TOTALS; channel++) {
    int32_t total = totals[channel];
    for (int32_t pixel = 0; pixel < pixels; pixel++) {
      total = F_COMBINE(total, (int32_t)input[pixel * N_TOTALS + channel]);
    }
    totals[channel] = total;
  }
}

AR_KERNEL void ar_accumulate_products(const T_VALUE *input, const int8_t *weights, int32_t *totals,
                                      int32_t count, int32_t weights_step) {
  for (int32_t index = 0; index < N_TOTALS; index++) {
    const int8_t *row = weights + index * weights_step;
    uint32_t total = (uint32_t)totals[index];
    AR_UNROLL(4)
    for (int32_t k = 0; k < count; k++) total += (uint32_t)(input[k] * row[k]);
    totals[index] = (int32_t)total;
  }
}

/* p holds the zero point and the two bounds. */
AR_INLINE int32_t ar_rescale_total(const int32_t *p, int32_t total, int32_t mantissa,
                                   int32_t exponent) {
  const ar_multiplier multiplier = {mantissa, exponent};
  const int32_t value = ar_wrapping_add(ar_rescale(total, multiplier), p[0]);
  return AR_CLAMP(value, p[1], p[2]);
}

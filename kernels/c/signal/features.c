/* The stages from a frame of samples to its features. Unsigned arithmetic wraps, as in TFLM. */

#define ar_saturating_add16(p, a, b) AR_CLAMP((a) + (b), INT16_MIN, INT16_MAX)

typedef struct {
  int32_t shift;
} ar_taper_parameters;

AR_INLINE int32_t ar_taper(const ar_taper_parameters *p, int32_t sample, int32_t weight) {
  const int32_t value = sample * weight >> p->shift;
  return AR_CLAMP(value, INT16_MIN, INT16_MAX);
}

/* At INT16_MIN the peak wraps, as TFLM's does. */
AR_KERNEL void ar_auto_scale(const int16_t *samples, int16_t *output, int32_t *bits,
                             int32_t count) {
  int32_t peak = 0;
  for (int32_t i = 0; i < count; i++) {
    const int32_t value = samples[i];
    peak = value > peak ? value : (int16_t)AR_MAX(peak, -value);
  }
  const int32_t spare = peak > 0 ? ar_leading_zero_bits((uint32_t)peak) - 17 : 0;
  for (int32_t i = 0; i < count; i++) output[i] = (int16_t)ar_shift_left(samples[i], spare);
  *bits = spare;
}

#define ar_energy(p, re, im) ((uint32_t)((re) * (re)) + (uint32_t)((im) * (im)))

/* Each of the channels + 1 bands is its first bin, its first weight and its width. */
AR_KERNEL void ar_filter_bank(const uint32_t *energies, uint64_t *output, const int16_t *bands,
                              const int16_t *rising, const int16_t *falling, int32_t channels) {
  int64_t carried = 0;
  for (int32_t band = 0; band <= channels; band++, bands += 3) {
    int64_t sum = carried;
    carried = 0;
    for (int32_t i = 0; i < bands[2]; i++) {
      sum += (int64_t)energies[bands[0] + i] * rising[bands[1] + i];
      carried += (int64_t)energies[bands[0] + i] * falling[bands[1] + i];
    }
    if (band) output[band - 1] = (uint64_t)sum;
  }
}

/* The nearest root that has half the bits of the value's 32 or 64, found one bit at a time. */
AR_INLINE uint32_t ar_rounded_root(const void *p, uint64_t value, int32_t shift) {
  const uint32_t high = (uint32_t)(value >> 32), largest = high ? 0xFFFFFFFFu : 0xFFFFu;
  const int32_t length = (high ? 64 : 32) - ar_leading_zero_bits(high ? high : (uint32_t)value | 1);
  uint32_t root = 0;
  (void)p;
  for (uint32_t bit = (uint32_t)1 << (length - 1) / 2; bit; bit >>= 1) {
    if ((uint64_t)(root | bit) * (root | bit) <= value) root |= bit;
  }
  root += value - (uint64_t)root * root > root && root < largest;
  return root >> (shift & 31);
}

typedef struct {
  uint32_t signal_shares[2]; /* for even and for odd channels */
  uint32_t noise_shares[2];
  uint32_t floor_share;
  int32_t share_bits;
  int32_t noise_bits;
  int32_t limits_noise;
} ar_subtract_noise_parameters;

AR_KERNEL void ar_subtract_noise(const ar_subtract_noise_parameters *p, const uint32_t *signal,
                                 uint32_t *noise, uint32_t *output, int32_t channels) {
  for (int32_t i = 0; i < channels; i++) {
    const uint32_t scaled = signal[i] << p->noise_bits;
    const uint64_t mixed =
        (uint64_t)scaled * p->signal_shares[i & 1] + (uint64_t)noise[i] * p->noise_shares[i & 1];
    const uint32_t estimate = (uint32_t)(mixed >> p->share_bits);
    const uint32_t limited = AR_MIN(estimate, scaled);
    const uint32_t least = (uint32_t)((uint64_t)signal[i] * p->floor_share >> p->share_bits);
    noise[i] = p->limits_noise ? limited : estimate;
    output[i] = AR_MAX((scaled - limited) >> p->noise_bits, least);
  }
}

typedef struct {
  const int16_t *gains;
  int32_t shift;
} ar_gain_control_parameters;

AR_INLINE int16_t ar_gain_for(const int16_t *gains, uint32_t noise) {
  if (noise <= 2) return gains[noise];
  const int32_t zeros = ar_leading_zero_bits(noise), fraction = (noise << zeros >> 21) & 1023;
  const int16_t *parabola = gains + 4 * (32 - zeros) - 6;
  const int32_t slope = (parabola[2] * fraction >> 5) + 32 * parabola[1];
  return (int16_t)(parabola[0] + ((slope * fraction + (1 << 14)) >> 15));
}

AR_INLINE uint32_t ar_gain_control(const ar_gain_control_parameters *p, uint32_t signal,
                                   uint32_t noise) {
  const uint32_t gain = (uint32_t)ar_gain_for(p->gains, noise);
  const uint32_t ratio = (uint32_t)((uint64_t)signal * gain >> p->shift);
  return ratio < (1 << 13) ? ratio * ratio >> 20 : (ratio >> 6) - 64;
}

typedef struct {
  const uint16_t *corrections; /* log2(1 + x) - x in Q16, at steps of 1/128 */
  uint32_t ln2;
  int32_t shift;
  uint32_t scale;
} ar_scaled_log_parameters;

AR_INLINE uint32_t ar_scaled_log(const ar_scaled_log_parameters *p, uint32_t x) {
  const uint32_t value = AR_MAX(x << p->shift, 1u);
  const int32_t zeros = ar_leading_zero_bits(value), fraction = (value << zeros >> 15) & 0xFFFF;
  const uint16_t *left = p->corrections + (fraction >> 9);
  const int32_t binary =
      ((31 - zeros) << 16) + fraction + left[0] + ((left[1] - left[0]) * (fraction & 511) >> 16);
  const uint32_t natural = (uint32_t)(((uint64_t)p->ln2 * (uint32_t)binary + (1 << 15)) >> 16);
  return AR_MIN((p->scale * natural + (1 << 15)) >> 16, 32767u);
}

/* Changes of scale and type: the two ends of all quantised arithmetic. */

typedef struct {
  int32_t zero_point;
  int32_t shift;
  ar_multiplier multiplier;
} ar_input_scaling;

AR_INLINE int32_t ar_scale_input(const ar_input_scaling *by, int32_t value) {
  return ar_rescale(ar_shift_left(value - by->zero_point, by->shift), by->multiplier);
}

typedef struct {
  ar_multiplier multiplier;
  int32_t zero_point;
  int32_t low;
  int32_t high;
} ar_output_scaling;

AR_INLINE int32_t ar_place_output(const ar_output_scaling *by, int32_t rescaled) {
  const int32_t value = ar_wrapping_add(rescaled, by->zero_point);
  return AR_CLAMP(value, by->low, by->high);
}

AR_INLINE int32_t ar_scale_output(const ar_output_scaling *by, int32_t value) {
  return ar_place_output(by, ar_rescale(value, by->multiplier));
}

typedef struct {
  int32_t zero_point;
  ar_output_scaling output;
  int32_t shift;
} ar_change_scale_parameters;

AR_INLINE int32_t ar_change_scale(const ar_change_scale_parameters *p, int32_t x) {
  const uint32_t centred = (uint32_t)x - (uint32_t)p->zero_point;
  return ar_scale_output(&p->output, (int32_t)(centred << p->shift));
}

/* Rounds with ties away from zero, and needs no maths library. */
AR_INLINE int32_t ar_to_quantized(const ar_bounds *p, float x, float scale, int32_t zero_point) {
  const float steps = x / scale;
  if (!(fabsf(steps) < 131072.0f)) return steps > 0 ? p->high : steps < 0 ? p->low : zero_point;
  const int32_t halves = (int32_t)(steps + steps);
  const int32_t value = ((halves + (halves > 0)) >> 1) + zero_point;
  return AR_CLAMP(value, p->low, p->high);
}

#define ar_from_quantized(p, x, scale, zero_point) ((float)((x) - (zero_point)) * (scale))

AR_INLINE float ar_from_float16(const void *p, uint16_t bits) {
  (void)p;
  return ar_float16_at(&bits, 0);
}

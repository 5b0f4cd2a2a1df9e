/* Quantised arithmetic other than ADD, SUB and MUL. */

typedef struct {
  int32_t a_zero_point;
  int32_t b_zero_point;
  ar_output_scaling output;
} ar_quantized_divide_parameters;

AR_INLINE int32_t ar_quantized_divide(const ar_quantized_divide_parameters *p, int32_t a,
                                      int32_t b) {
  const int32_t divisor = b - p->b_zero_point;
  const int32_t dividend = divisor < 0 ? p->a_zero_point - a : a - p->a_zero_point;
  const ar_multiplier inverse = ar_reciprocal(divisor < 0 ? -divisor : divisor);
  const int32_t headroom = ar_leading_zero_bits(2 * (uint32_t)AR_MAX(dividend, ~dividend) + 1);
  const int32_t unscaled = ar_times(ar_shift_left(dividend, headroom), inverse.mantissa);
  const int32_t quotient = ar_times(unscaled, p->output.multiplier.mantissa);
  const int32_t shift = headroom - inverse.exponent - p->output.multiplier.exponent;
  if (shift > 31) return ar_place_output(&p->output, quotient >> 31 | 1);
  return ar_place_output(&p->output, ar_rounding_shift_right(quotient, AR_MAX(shift, 1)));
}

typedef struct {
  ar_input_scaling a;
  ar_input_scaling b;
  ar_output_scaling output;
} ar_quantized_squared_difference_parameters;

AR_INLINE int32_t ar_quantized_squared_difference(
    const ar_quantized_squared_difference_parameters *p, int32_t a, int32_t b) {
  const uint32_t difference = (uint32_t)(ar_scale_input(&p->a, a) - ar_scale_input(&p->b, b));
  return ar_scale_output(&p->output, (int32_t)(difference * difference));
}

typedef struct {
  ar_input_scaling a;
  ar_input_scaling b;
} ar_quantized_compare_parameters;

AR_INLINE int ar_quantized_compare(const ar_quantized_compare_parameters *p, int32_t a, int32_t b) {
  return F_RELATION(p, ar_scale_input(&p->a, a), ar_scale_input(&p->b, b));
}

typedef struct {
  int32_t zero_point;
  int32_t slope_zero_point;
  ar_multiplier below_zero;
  int32_t sign_below_zero;
  ar_output_scaling output;
} ar_quantized_prelu_parameters;

AR_INLINE int32_t ar_quantized_prelu(const ar_quantized_prelu_parameters *p, int32_t x,
                                     int32_t slope) {
  const int32_t value = x - p->zero_point;
  if (value >= 0) return ar_scale_output(&p->output, value);
  const uint32_t product = (uint32_t)value * (uint32_t)(slope - p->slope_zero_point);
  return ar_place_output(&p->output,
                         p->sign_below_zero * ar_rescale((int32_t)product, p->below_zero));
}

typedef struct {
  int32_t zero_point;
  ar_output_scaling output;
} ar_quantized_rsqrt_parameters;

AR_INLINE int32_t ar_quantized_rsqrt(const ar_quantized_rsqrt_parameters *p, int32_t x) {
  if (x == p->zero_point) return p->output.high;
  ar_multiplier root = ar_inverse_square_root(x - p->zero_point);
  root.exponent += 20;
  return ar_scale_output(&p->output, ar_rescale(1, root));
}

typedef struct {
  int32_t zero_point;
  ar_output_scaling output;
  float input_scale;
  float output_scale;
} ar_quantized_sqrt_parameters;

AR_INLINE int32_t ar_quantized_sqrt(const ar_quantized_sqrt_parameters *p, int32_t x) {
  const float steps = sqrtf((float)(x - p->zero_point) * p->input_scale) / p->output_scale;
  return ar_place_output(&p->output, (int32_t)AR_MIN(steps, 65536.0f));
}

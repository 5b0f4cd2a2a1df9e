/* Quantised arithmetic on two inputs. */

typedef struct {
  int32_t a_zero_point;
  int32_t b_zero_point;
  ar_output_scaling output;
} ar_quantized_multiply_parameters;

AR_INLINE int32_t ar_quantized_multiply(const ar_quantized_multiply_parameters *p, int32_t a,
                                        int32_t b) {
  const uint32_t product = (uint32_t)(a - p->a_zero_point) * (uint32_t)(b - p->b_zero_point);
  return ar_scale_output(&p->output, (int32_t)product);
}

/* Quantised ADD and SUB. */

typedef struct {
  ar_input_scaling a;
  ar_input_scaling b;
  int32_t b_sign;
  ar_output_scaling output;
} ar_quantized_add_parameters;

AR_INLINE int32_t ar_quantized_add(const ar_quantized_add_parameters *p, int32_t a, int32_t b) {
  const int32_t sum = ar_scale_input(&p->a, a) + p->b_sign * ar_scale_input(&p->b, b);
  return ar_scale_output(&p->output, sum);
}

/* Dividing the elements of a row by a norm. */

AR_INLINE float ar_sum_of_squares(const float *values, int32_t count) {
  float sum = 0;
  for (int32_t i = 0; i < count; i++) sum += values[i] * values[i];
  return sum;
}

typedef struct {
  float least_norm;
} ar_l2_norm_float_parameters;

AR_KERNEL void ar_l2_norm_float(const float *input, float *output, int32_t rows, int32_t depth,
                                const ar_l2_norm_float_parameters *p) {
  for (; rows > 0; rows--, input += depth, output += depth) {
    const float norm = sqrtf(ar_sum_of_squares(input, depth));
    for (int32_t i = 0; i < depth; i++) output[i] = input[i] / AR_MAX(norm, p->least_norm);
  }
}

typedef struct {
  int32_t zero_point;
  int32_t is_unsigned;
} ar_l2_norm8_parameters;

AR_KERNEL void ar_l2_norm8(const T_INPUT *input, T_INPUT *output, int32_t rows, int32_t depth,
                           const ar_l2_norm8_parameters *p) {
  const int32_t zero_point = p->zero_point, early_bits = 7 * p->is_unsigned;
  for (; rows > 0; rows--, input += depth, output += depth) {
    uint32_t squares = 0;
    for (int32_t i = 0; i < depth && squares < INT32_MAX; i++) {
      squares += (uint32_t)((input[i] - zero_point) * (input[i] - zero_point));
    }
    ar_multiplier inverse = ar_inverse_square_root((int32_t)AR_MIN(squares, (uint32_t)INT32_MAX));
    inverse.exponent += 7 - early_bits;
    for (int32_t i = 0; i < depth; i++) {
      const int32_t steps = ar_rescale(ar_shift_left(input[i] - zero_point, early_bits), inverse);
      output[i] = (T_INPUT)(AR_CLAMP(steps, -128, 127) + 128 * p->is_unsigned);
    }
  }
}

typedef struct {
  int32_t radius;
  float bias;
  float alpha;
  float beta;
} ar_local_response_norm_parameters;

AR_KERNEL void ar_local_response_norm(const float *input, float *output, int32_t rows,
                                      int32_t depth, const ar_local_response_norm_parameters *p) {
  for (; rows > 0; rows--, input += depth, output += depth) {
    for (int32_t i = 0; i < depth; i++) {
      const int32_t first = AR_MAX(i - p->radius, 0), end = AR_MIN(i + p->radius + 1, depth);
      const float squares = ar_sum_of_squares(input + first, end - first);
      output[i] = input[i] * powf(p->bias + p->alpha * squares, -p->beta);
    }
  }
}

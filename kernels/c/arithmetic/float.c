/* Scalar functions of floats. */

#define ar_float_divide(p, a, b) ((a) / (b))

/* In double, because a float quotient can round up to the next whole number. */
#define ar_float_floor_divide(p, a, b) floor((double)(a) / (double)(b))

AR_INLINE float ar_float_floor_mod(const void *p, float a, float b) {
  const float remainder = fmodf(a, b);
  (void)p;
  return ar_has_other_sign(remainder, b) ? remainder + b : remainder;
}

#define ar_float_power(p, a, b) powf(a, b)

#define ar_float_atan2(p, a, b) atan2f(a, b)

#define ar_float_hypotenuse(p, a, b) hypotf(a, b)

#define ar_float_prelu(p, x, slope) ((x) >= 0 ? (x) : (x) * (slope))

#define ar_float_abs(p, x) fabsf(x)

#define ar_float_ceil(p, x) ceilf(x)

#define ar_float_floor(p, x) floorf(x)

#define ar_float_round(p, x) rintf(x)

#define ar_float_sin(p, x) sinf(x)

#define ar_float_cos(p, x) cosf(x)

#define ar_float_exp(p, x) expf(x)

#define ar_float_log(p, x) logf(x)

#define ar_float_sqrt(p, x) sqrtf(x)

#define ar_float_rsqrt(p, x) (1.0f / sqrtf(x))

#define ar_float_elu(p, x) ((x) < 0 ? expf(x) - 1.0f : (x))

#define ar_float_gelu(p, x) (0.5f * (x) * erfcf((x) * -0.70710678f))

#define ar_float_approximate_gelu(p, x) \
  (0.5f * (x) * (1.0f + tanhf(0.79788456f * ((x) + 0.044715f * (x) * (x) * (x)))))

#define ar_float_hard_swish(p, x) ((x) * AR_CLAMP((x) + 3.0f, 0.0f, 6.0f) / 6.0f)

/* To an integer, with saturation. */
AR_INLINE T_OUTPUT ar_truncate(const ar_bounds *p, T_A x) {
  if (x <= (T_A)p->low) return p->low;
  if (x >= (T_A)p->high) return p->high;
  return isnan(x) ? 0 : (T_OUTPUT)x;
}

typedef struct {
  float low;
  float high;
  float spacing;
} ar_snap_to_grid_parameters;

AR_INLINE float ar_snap_to_grid(const ar_snap_to_grid_parameters *p, float x) {
  const float above = (x > p->low ? AR_MIN(x, p->high) : p->low) - p->low;
  return roundf(above * (1.0f / p->spacing)) * p->spacing + p->low;
}

AR_INLINE int32_t ar_bucket_of(const float *boundaries, T_A x) {
  int32_t low = 0;
  for (int32_t high = N_COUNT; low < high;) {
    const int32_t middle = (low + high) / 2;
    if ((float)x < boundaries[middle]) high = middle;
    else low = middle + 1;
  }
  return low;
}

/* TFLM's integer arithmetic. kernels/fixed_point.py is its twin. */

/* The real number mantissa * 2^(exponent - 31). */
typedef struct {
  int32_t mantissa;
  int32_t exponent;
} ar_multiplier;

/* Sums and shifts that wrap as TFLM's do in practice, without undefined behaviour. */
AR_INLINE int32_t ar_wrapping_add(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a + (uint32_t)b);
}

AR_INLINE int32_t ar_shift_left(int32_t value, int32_t shift) {
  return (int32_t)((uint32_t)value << shift);
}

/* The high word of a * b. Thumb-1 has no long multiply, and its library call is slow. */
AR_INLINE int32_t ar_multiply_high(int32_t a, int32_t b) {
#if defined(__thumb__) && !defined(__thumb2__)
  const uint32_t a_low = (uint16_t)a, b_low = (uint16_t)b;
  const int32_t a_high = a >> 16, b_high = b >> 16;
  const int32_t first = a_high * (int32_t)b_low + (int32_t)(a_low * b_low >> 16);
  const int32_t second = (int32_t)a_low * b_high + (int32_t)(uint16_t)first;
  return a_high * b_high + (first >> 16) + (second >> 16);
#else
  return (int32_t)((int64_t)a * b >> 32);
#endif
}

/* a * b / 2^31 with ties up. Not for a = b = INT32_MIN. */
AR_INLINE int32_t ar_doubling_high_multiply(int32_t a, int32_t b) {
#if defined(__thumb__) && !defined(__thumb2__)
  const uint32_t low_bits = (uint32_t)a * (uint32_t)b >> 30;
  return (int32_t)(((uint32_t)ar_multiply_high(a, b) << 1) + ((low_bits + 1) >> 1));
#else
  return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
#endif
}

/* value / 2^shift with ties away from zero, for a shift from 0 to 31. */
AR_INLINE int32_t ar_rounding_shift_right(int32_t value, int32_t shift) {
  const int32_t mask = (int32_t)((1u << shift) - 1);
  return (value >> shift) + ((value & mask) > (mask >> 1) + (value < 0));
}

/* Rescales a 32-bit accumulator, rounding twice. */
AR_INLINE int32_t ar_rescale(int32_t value, ar_multiplier by) {
  if (by.exponent >= 0) {
    return ar_doubling_high_multiply(ar_shift_left(value, by.exponent), by.mantissa);
  }
  /* A negative value takes one less, so that its ties go down. */
  const int32_t high = ar_doubling_high_multiply(value, by.mantissa);
  return ar_wrapping_add(ar_wrapping_add(high, high >> 31) >> (-by.exponent - 1), 1) >> 1;
}

/* Rescales a 64-bit accumulator, rounding once, by a 16-bit mantissa and an exponent below 15. */
AR_INLINE int32_t ar_rescale_wide(int64_t value, ar_multiplier by) {
  const int32_t coarse = by.mantissa < 0x7FFF0000 ? (by.mantissa + (1 << 15)) >> 16 : 0x7FFF;
  const int64_t product = (int64_t)((uint64_t)value * (uint64_t)(int64_t)coarse);
  return (int32_t)(((product >> (14 - by.exponent)) + 1) >> 1);
}

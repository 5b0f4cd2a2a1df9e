/* Fixed-point functions, rounded at each step as TFLM's are. kernels/transcendental.py is their
 * twin. Qn has n integer bits and 31 - n fractional ones. */

/* Of a value that is not 0. */
AR_INLINE int32_t ar_leading_zero_bits(uint32_t value) {
#if defined(__GNUC__) && (defined(__ARM_FEATURE_CLZ) || defined(__x86_64__))
  return __builtin_clz(value);
#else
  int32_t zeros = 0;
  for (; value < 0x80000000u; value <<= 1) zeros++;
  return zeros;
#endif
}

/* A product whose integer bits are the sum of its factors'. Out of line, to save flash. */
AR_KERNEL int32_t ar_times(int32_t a, int32_t b) { return ar_doubling_high_multiply(a, b); }

/* 1 / (1 + x), from Q0 to Q0, by Newton's method in Q2 from the estimate 48/17 - 32/17 half. */
static int32_t ar_one_over_one_plus(int32_t x) {
  const int32_t half = (int32_t)(((uint32_t)x + 0x80000000u) >> 1);
  int32_t estimate = 1515870810 + ar_times(half, -1010580540);
  AR_UNROLL(1)
  for (int turn = 0; turn < 3; turn++) {
    estimate += 4 * ar_times(estimate, (1 << 29) - ar_times(half, estimate));
  }
  return estimate < (1 << 30) ? 2 * estimate : INT32_MAX;
}

/* Of a positive integer. */
AR_INLINE ar_multiplier ar_reciprocal(int32_t value) {
  const int32_t zeros = ar_leading_zero_bits((uint32_t)value);
  const ar_multiplier result = {ar_one_over_one_plus(ar_shift_left(value, zeros) & INT32_MAX),
                                zeros - 31};
  return result;
}

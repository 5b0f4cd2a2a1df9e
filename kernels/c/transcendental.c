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

/* Of a value that is not negative. */
AR_INLINE int32_t ar_shift_left_to_limit(int32_t value, int32_t shift) {
  return value > INT32_MAX >> shift ? INT32_MAX : ar_shift_left(value, shift);
}

/* Of an integer, by Newton's method in Q3. That of 0 is taken to be 1. */
static ar_multiplier ar_inverse_square_root(int32_t value) {
  ar_multiplier result = {INT32_MAX, 0};
  if (value <= 1) return result;
  const int32_t pairs = (ar_leading_zero_bits((uint32_t)value) - 3) >> 1;
  const int32_t quarter_to_one = pairs < 0 ? value >> 2 : value << 2 * pairs;
  const int32_t half = ((quarter_to_one >> 1) + 1) >> 1;
  int32_t root = 1 << 28;
  for (int turn = 0; turn < 5; turn++) {
    const int32_t cube = ar_shift_left_to_limit(ar_times(ar_times(root, root), root), 6);
    root = 8 * (ar_times(3 << 27, root) - ar_times(half, cube));
  }
  result.mantissa = ar_shift_left(ar_times(root, 1518500250), AR_MAX(pairs - 11, 0));
  result.exponent = AR_MIN(pairs - 11, 0);
  return result;
}

/* From Q12 to Q5, for x >= 1. The Python twin derives the constants. */
static int32_t ar_logarithm(int32_t x) {
  const int32_t root_half = 1518500250, centre = 1805811301, log_two = 1488522236;
  const int32_t bits = ar_leading_zero_bits((uint32_t)x) - 1;
  const int32_t more_bits = ar_leading_zero_bits((uint32_t)ar_times(x, root_half)) - 1;
  const int32_t one_split = ar_shift_left_to_limit(ar_times(x << bits, root_half), 1);
  const int32_t r = AR_MIN(one_split, ar_shift_left_to_limit(x, more_bits));
  const int32_t power = AR_MAX(45 - 4 * bits, 47 - 4 * more_bits) * (1 << 23);
  const int32_t mean = (int32_t)(((uint32_t)r + centre + 1) >> 1), q = 2 * (r - centre);
  const int32_t square = ar_times(q, q);
  const int32_t numerator = ar_times(q, r) + ar_times(ar_times(q, square), 117049297);
  const int32_t factor = 1057819769 + q + ar_times(127690142, square);
  const int32_t inverse = ar_one_over_one_plus(ar_times(mean, factor) + ar_times(638450708, q));
  return 2 * (ar_times(power, log_two) + ar_times(ar_rounding_shift_right(numerator, 6), inverse));
}

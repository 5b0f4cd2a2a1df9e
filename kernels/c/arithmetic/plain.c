/* Scalar functions of floats and plain integers. Integers wrap, by way of T_WRAPPING. */

#define ar_plus(p, a, b) (T_A)((T_WRAPPING)(a) + (T_WRAPPING)(b))

#define ar_minus(p, a, b) (T_A)((T_WRAPPING)(a) - (T_WRAPPING)(b))

#define ar_product(p, a, b) (T_A)((T_WRAPPING)(a) * (T_WRAPPING)(b))

#define ar_larger(p, a, b) ((a) > (b) ? (a) : (b))

#define ar_smaller(p, a, b) ((a) < (b) ? (a) : (b))

#define ar_difference_squared(p, a, b) ar_squared(p, ar_minus(p, a, b))

#define ar_negated(p, x) ar_minus(p, 0, x)

#define ar_squared(p, x) ar_product(p, x, x)

#define ar_signum(p, x) (((x) > 0) - ((x) < 0))

#define ar_choose(p, condition, a, b) ((condition) ? (a) : (b))

#define ar_is_equal(p, a, b) ((a) == (b))

#define ar_is_unequal(p, a, b) ((a) != (b))

#define ar_is_less(p, a, b) ((a) < (b))

#define ar_is_at_most(p, a, b) ((a) <= (b))

#define ar_is_greater(p, a, b) ((a) > (b))

#define ar_is_at_least(p, a, b) ((a) >= (b))

#define ar_is_nonzero(p, x) ((x) != 0)

#define ar_is_zero(p, x) (!(x))

#define ar_both(p, a, b) ((a) && (b))

#define ar_either(p, a, b) ((a) || (b))

typedef struct {
  T_OUTPUT low;
  T_OUTPUT high;
} ar_bounds;

AR_INLINE T_OUTPUT ar_clamped(const ar_bounds *p, T_A a, T_B b) {
  const T_OUTPUT value = F_UNCLAMPED(p, a, b);
  return AR_CLAMP(value, p->low, p->high);
}

#define ar_clip(p, x) AR_CLAMP(x, (p)->low, (p)->high)

#define ar_integer_abs(p, x) ((x) < 0 ? ar_negated(p, x) : (x))

#define ar_integer_xor(p, a, b) ((a) ^ (b))

#define ar_integer_shift_right(p, a, b) ((a) >> ((b) > 0 ? AR_MIN(b, (T_B)(8 * sizeof(a) - 1)) : 0))

/* The lowest integer divided by -1 would trap. */
#define ar_integer_divide(p, a, b) ((b) == -1 ? ar_negated(p, a) : (a) / (b))

#define ar_integer_remainder(a, b) ((b) == -1 ? 0 : (a) % (b))

#define ar_has_other_sign(remainder, b) ((remainder) != 0 && ((remainder) < 0) != ((b) < 0))

#define ar_integer_floor_divide(p, a, b) \
  (ar_integer_divide(p, a, b) - ar_has_other_sign(ar_integer_remainder(a, b), b))

#define ar_integer_floor_mod(p, a, b) \
  (ar_integer_remainder(a, b) + (ar_has_other_sign(ar_integer_remainder(a, b), b) ? (b) : 0))

AR_INLINE int32_t ar_integer_power(const void *p, int32_t base, int32_t exponent) {
  uint32_t power = 1;
  (void)p;
  for (uint32_t square = (uint32_t)base; exponent; exponent >>= 1, square *= square) {
    if (exponent & 1) power *= square;
  }
  return (int32_t)power;
}

/* Scalar functions of floats and plain integers. Integers wrap, by way of T_WRAPPING. */

#define ar_plus(p, a, b) (T_A)((T_WRAPPING)(a) + (T_WRAPPING)(b))

#define ar_minus(p, a, b) (T_A)((T_WRAPPING)(a) - (T_WRAPPING)(b))

#define ar_product(p, a, b) (T_A)((T_WRAPPING)(a) * (T_WRAPPING)(b))

#define ar_larger(p, a, b) ((a) > (b) ? (a) : (b))

#define ar_smaller(p, a, b) ((a) < (b) ? (a) : (b))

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

/* Quantised ADD, SUB and MUL. add_multiply.py chooses among the forms and proves them exact. */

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

typedef struct {
  int32_t a;
  int32_t b;
  int32_t addend;
  int32_t shift;
  int32_t low;
  int32_t high;
} ar_fitted_sum_parameters;

AR_INLINE int32_t ar_fitted_sum(const ar_fitted_sum_parameters *p, int32_t a, int32_t b) {
  const uint32_t total = ar_multiply_add(b, p->b, ar_multiply_add(a, p->a, (uint32_t)p->addend));
  const int32_t value = (int32_t)total >> p->shift;
  return AR_CLAMP(value, p->low, p->high);
}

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

/* All of a rescaling but its shift. The addend holds the half and the zero point, and a negative
 * value takes one less, so that its ties go down. */
AR_INLINE int32_t ar_short_rescale(int32_t value) {
  int32_t total = N_ADDEND + (value >> 31);
#if AR_HAS_DSP
  __asm__("smmlar %0, %1, %2, %0" : "+r"(total) : "r"(2 * value), "r"(N_MANTISSA));
#else
  total += ar_doubling_high_multiply(value, N_MANTISSA);
#endif
  return total;
}

/* The short forms. Each has a twin that takes four pairs in q0 and q1, and leaves them in q0. */
AR_INLINE int32_t ar_weighted_sum(const int32_t *tables, int32_t a, int32_t b) {
  uint32_t total = (uint32_t)(N_ADDEND) + (uint32_t)a * (uint32_t)(N_A);
  (void)tables;
#if AR_HAS_DSP
  __asm__("" : "+r"(total)); /* two multiply-adds, in this order */
#endif
  return (int32_t)(total + (uint32_t)b * (uint32_t)(N_B));
}

#define AR_HELIUM_WEIGHTED_SUM  \
  "vmul.i32 q0, q0, %[for_a]\n" \
  "vmla.s32 q0, q1, %[for_b]\n"

#define ar_offset_product(tables, a, b) ar_short_rescale(((a) + (N_A)) * ((b) + (N_B)))

#define AR_HELIUM_OFFSET_PRODUCT \
  "vadd.i32 q0, q0, %[for_a]\n"  \
  "vadd.i32 q1, q1, %[for_b]\n"  \
  "vmul.i32 q0, q0, q1\n" AR_HELIUM_SHORT_RESCALE

#define ar_table_sum(tables, a, b) ar_short_rescale(((tables) + (N_A))[a] + ((tables) + (N_B))[b])

#define AR_HELIUM_TABLE_SUM                  \
  "vadd.i32 q4, q0, %[for_a]\n"              \
  "vldrw.u32 q0, [%[tables], q4, uxtw #2]\n" \
  "vadd.i32 q4, q1, %[for_b]\n"              \
  "vldrw.u32 q1, [%[tables], q4, uxtw #2]\n" \
  "vadd.i32 q0, q0, q1\n" AR_HELIUM_SHORT_RESCALE

#define AR_HELIUM_SHORT_RESCALE        \
  "vshr.s32 q1, q0, #31\n"             \
  "vqrdmulh.s32 q0, q0, %[mantissa]\n" \
  "vadd.i32 q0, q0, q1\n"

AR_INLINE int32_t ar_shift_and_clamp(int32_t value) {
#if AR_HAS_THUMB && defined(__ARM_FEATURE_SAT)
  __asm__("ssat %0, #%c1, %0, asr #N_SHIFT" : "+r"(value) : "n"(N_HIGH > 127 ? 9 : 8) : "cc");
  if (N_LOW == -128 && N_HIGH == 127) return value;
#else
  value >>= N_SHIFT;
#endif
  return AR_CLAMP(value, N_LOW, N_HIGH);
}

/* `count` is a multiple of N_BLOCK. */
AR_INLINE void ar_short_row(const T_A *a, const T_A *b, T_A *output, int32_t count,
                            const int32_t *tables) {
  (void)tables;
  for (; count > 0; count -= N_BLOCK) {
    AR_UNROLL(N_BLOCK)
    for (int32_t i = 0; i < N_BLOCK; i++) {
      output[i] = (T_A)ar_shift_and_clamp(F_FORM(tables, a[i * N_A_STEP], b[i * N_B_STEP]));
    }
    a += N_BLOCK * N_A_STEP;
    b += N_BLOCK * N_B_STEP;
    output += N_BLOCK;
  }
}

AR_INLINE void ar_short_row_helium(const int8_t *a, const int8_t *b, int8_t *output, int32_t count,
                                   const int32_t *tables) {
#if AR_HAS_HELIUM
  /* At -O0, GCC finds too few registers by itself. Widening loads and stores need low ones. */
  register const int8_t *next_a __asm__("r0") = a;
  register const int8_t *next_b __asm__("r1") = b;
  register int8_t *next_output __asm__("r2") = output;
  register int32_t length __asm__("r12") = count;
  __asm__ volatile("mov lr, #N_LOW\n"
                   "vdup.32 q2, lr\n"
                   "mov lr, #N_HIGH\n"
                   "vdup.32 q3, lr\n"
                   "dlstp.32 lr, %[count]\n"
                   "1:\n"
                   "vldrb.s32 q0, [%[a]], #4\n"
                   "vldrb.s32 q1, [%[b]], #4\n" F_HELIUM_FORM "vadd.i32 q0, q0, %[addend]\n"
                   "vshr.s32 q0, q0, #N_SHIFT\n"
                   "vmax.s32 q0, q0, q2\n"
                   "vmin.s32 q0, q0, q3\n"
                   "vstrb.32 q0, [%[output]], #4\n"
                   "letp lr, 1b\n"
                   : [a] "+&r"(next_a), [b] "+&r"(next_b), [output] "+&r"(next_output)
                   : [count] "r"(length), [tables] "r"(tables), [for_a] "r"(N_A), [for_b] "r"(N_B),
                     [mantissa] "r"(N_MANTISSA), [addend] "r"(N_ADDEND)
                   : "lr", "q0", "q1", "q2", "q3", "q4", "cc", "memory");
#else
  ar_short_row(a, b, output, count, tables);
#endif
}

AR_KERNEL void ar_map_short_form(const T_A *a, const T_A *b, T_A *output, int32_t count,
                                 const int32_t *p, const int32_t *axes) {
  ar_walk walk = {{0}, {0}};
  do {
    F_ROW(a + walk.start[0], b + walk.start[1], output + walk.start[2], count, p);
  } while (ar_next_row(&walk, axes));
}

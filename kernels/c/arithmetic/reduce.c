/* Folding a tensor over some of its axes. */

/* Where element `index` lies. `axes` has an extent and a step for each, from the inside out. */
AR_INLINE int32_t ar_offset_along(int32_t index, const int32_t *axes, int32_t count) {
  int32_t offset = 0;
  for (; count > 1; count--, axes += 2) {
    offset += index % axes[0] * axes[1];
    index /= axes[0];
  }
  return count ? offset + index * axes[1] : 0;
}

/* `count` is a multiple of N_BLOCK. */
AR_INLINE T_A ar_fold_row(const T_PARAMETERS *p, const T_INPUT *row, int32_t count, T_A total) {
  (void)p;
  for (int32_t first = 0; first < count; first += N_BLOCK) {
    const T_INPUT *block = row + first * N_STEP;
    AR_UNROLL(N_BLOCK)
    for (int32_t i = 0; i < N_BLOCK; i++) total = (T_A)F_FOLD(p, block[i * N_STEP], total);
  }
  return total;
}

/* Gathers eight bytes at a time, through offsets of 16 bits. */
AR_INLINE int32_t ar_sum_row_helium(const T_PARAMETERS *p, const int8_t *row, int32_t count,
                                    int32_t total) {
#if AR_HAS_HELIUM
  register int32_t sum __asm__("r2") = 0; /* these instructions need an even register */
  (void)p;
  __asm__("vidup.u16 q1, %[sum], #1\n"
          "vmul.i16 q1, q1, %[step]\n"
          "mov %[sum], %[total]\n"
          "dlstp.16 lr, %[count]\n"
          "1:\n"
          "vldrb.s16 q0, [%[row], q1]\n"
          "add %[row], %[row], %[step], lsl #3\n"
          "vaddva.s16 %[sum], q0\n"
          "letp lr, 1b\n"
          : [sum] "+&r"(sum), [row] "+&r"(row)
          : [step] "r"(N_STEP), [count] "r"(count), [total] "r"(total)
          : "lr", "q0", "q1", "cc", "memory");
  return sum;
#else
  return ar_fold_row(p, row, count, total);
#endif
}

/* Each output folds `runs` runs of `count` elements. `axes` lists the kept axes, then the runs'. */
AR_KERNEL void ar_reduce(const T_INPUT *input, T_OUTPUT *output, int32_t outputs, int32_t runs,
                         int32_t count, const int32_t *axes, T_A start, const T_PARAMETERS *p) {
  for (int32_t index = 0; index < outputs; index++) {
    const int32_t first = ar_offset_along(index, axes, N_KEPT_AXES);
    T_A total = start;
    for (int32_t run = 0; run < runs; run++) {
      const T_INPUT *row = input + first + ar_offset_along(run, axes + 2 * N_KEPT_AXES, N_RUN_AXES);
      total = F_FOLD_ROW(p, row, count, total);
    }
    output[index] = (T_OUTPUT)F_FINISH(p, total);
  }
}

typedef struct {
  T_A count;
} ar_divide_by_parameters;

#define ar_divide_by(p, total) ((total) / (p)->count)

typedef struct {
  int32_t zero_point;
  ar_output_scaling output;
} ar_finish_product_parameters;

/* A total of INT32_MIN marks the first factor, which is not rescaled. */
AR_INLINE int32_t ar_scaled_product(const ar_finish_product_parameters *p, int32_t x,
                                    int32_t total) {
  const int32_t factor = x - p->zero_point;
  if (total == INT32_MIN) return factor;
  return ar_rescale_wide((int64_t)total * factor, p->output.multiplier);
}

AR_INLINE int32_t ar_finish_product(const ar_finish_product_parameters *p, int32_t total) {
  return ar_place_output(&p->output, ar_rescale_wide(total, p->output.multiplier));
}

/* Loops that apply F_SCALAR to every element of strided operands.
 *
 * The innermost axis has `count` elements. `axes` lists the others from the inside out, each as an
 * extent followed by every operand's step in elements. */

typedef struct {
  int32_t index[N_OUTER_AXES + 1];
  int32_t start[N_OPERANDS];
} ar_walk;

/* Moves to the next row like an odometer. Returns 0 after the last. */
AR_INLINE int ar_next_row(ar_walk *walk, const int32_t *axes) {
  for (int axis = 0; axis < N_OUTER_AXES; axis++, axes += 1 + N_OPERANDS) {
    const int rolls_over = ++walk->index[axis] == axes[0];
    AR_UNROLL(4)
    for (int operand = 0; operand < N_OPERANDS; operand++) {
      walk->start[operand] += rolls_over ? (1 - axes[0]) * axes[1 + operand] : axes[1 + operand];
    }
    if (!rolls_over) return 1;
    walk->index[axis] = 0;
  }
  return 0;
}

AR_KERNEL void ar_map1(const T_A *a, T_OUTPUT *output, int32_t count,
                       const T_PARAMETERS *AR_RESTRICT p, const int32_t *axes) {
  ar_walk walk = {{0}, {0}};
  (void)p;
  do {
    const T_A *a_row = a + walk.start[0];
    T_OUTPUT *row = output + walk.start[1];
    AR_UNROLL(N_UNROLL)
    for (int32_t i = 0; i < count; i++) {
      const T_A x = a_row[i * N_A_STEP];
      row[i * N_OUTPUT_STEP] = (T_OUTPUT)F_SCALAR(p, x);
    }
  } while (ar_next_row(&walk, axes));
}

AR_KERNEL void ar_map2(const T_A *a, const T_B *b, T_OUTPUT *output, int32_t count,
                       const T_PARAMETERS *AR_RESTRICT p, const int32_t *axes) {
  ar_walk walk = {{0}, {0}};
  (void)p;
  do {
    const T_A *a_row = a + walk.start[0];
    const T_B *b_row = b + walk.start[1];
    T_OUTPUT *row = output + walk.start[2];
    AR_UNROLL(N_UNROLL)
    for (int32_t i = 0; i < count; i++) {
      const T_A x = a_row[i * N_A_STEP];
      const T_B y = b_row[i * N_B_STEP];
      row[i * N_OUTPUT_STEP] = (T_OUTPUT)F_SCALAR(p, x, y);
    }
  } while (ar_next_row(&walk, axes));
}

AR_KERNEL void ar_map3(const T_A *a, const T_B *b, const T_C *c, T_OUTPUT *output, int32_t count,
                       const T_PARAMETERS *AR_RESTRICT p, const int32_t *axes) {
  ar_walk walk = {{0}, {0}};
  (void)p;
  do {
    for (int32_t i = 0; i < count; i++) {
      const T_A x = a[walk.start[0] + i * N_A_STEP];
      const T_B y = b[walk.start[1] + i * N_B_STEP];
      const T_C z = c[walk.start[2] + i * N_C_STEP];
      output[walk.start[3] + i * N_OUTPUT_STEP] = (T_OUTPUT)F_SCALAR(p, x, y, z);
    }
  } while (ar_next_row(&walk, axes));
}

#define ar_identity(p, x) (x)

#define ar_look_up(table, x) (table)[(uint8_t)(x)]

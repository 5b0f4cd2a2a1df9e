/* Elementwise loops that stop where the last input is from `lowest` to `highest`. */

AR_KERNEL int ar_map1_checked(const T_A *a, T_OUTPUT *output, int32_t count, const T_PARAMETERS *p,
                              const int32_t *axes, T_A lowest, T_A highest) {
  ar_walk walk = {{0}, {0}};
  (void)p;
  do {
    for (int32_t i = 0; i < count; i++) {
      const T_A x = a[walk.start[0] + i * N_A_STEP];
      if (x >= lowest && x <= highest) return AR_ERROR_DOMAIN;
      output[walk.start[1] + i * N_OUTPUT_STEP] = (T_OUTPUT)F_SCALAR(p, x);
    }
  } while (ar_next_row(&walk, axes));
  return 0;
}

AR_KERNEL int ar_map2_checked(const T_A *a, const T_B *b, T_OUTPUT *output, int32_t count,
                              const T_PARAMETERS *p, const int32_t *axes, T_B lowest, T_B highest) {
  ar_walk walk = {{0}, {0}};
  (void)p;
  do {
    for (int32_t i = 0; i < count; i++) {
      const T_A x = a[walk.start[0] + i * N_A_STEP];
      const T_B y = b[walk.start[1] + i * N_B_STEP];
      if (y >= lowest && y <= highest) return AR_ERROR_DOMAIN;
      output[walk.start[2] + i * N_OUTPUT_STEP] = (T_OUTPUT)F_SCALAR(p, x, y);
    }
  } while (ar_next_row(&walk, axes));
  return 0;
}

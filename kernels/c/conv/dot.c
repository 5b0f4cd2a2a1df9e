/* Register-blocked sums of products in plain C: N_PIXELS by N_LANES accumulators. */

/* As assembly, so that the compiler neither regroups the products of unrolled steps nor hoists
 * their loads: it has no registers for either. */
AR_INLINE uint32_t ar_multiply_add(int32_t a, int32_t b, uint32_t sum) {
#if defined(__GNUC__) && defined(__riscv_mul) && __riscv_xlen == 32
  int32_t product;
  __asm__ volatile("mul %1, %2, %3\n add %0, %0, %1" : "+r"(sum), "=&r"(product) : "r"(a), "r"(b));
  return sum;
#elif defined(__GNUC__) && defined(__thumb2__)
  __asm__ volatile("mla %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return sum + (uint32_t)a * (uint32_t)b;
#endif
}

#define ar_multiply_add_wide(a, b, sum) ((sum) + (uint64_t)((int64_t)(a) * (b)))

#define ar_multiply_add_float(a, b, sum) ((sum) + (a) * (b))

/* Adds the products of one place in the patches. */
AR_INLINE void ar_dot_step(T_SUM sum[N_PIXELS][N_LANES], const T_PATCH *patches,
                           const T_WEIGHT *weights, int32_t first_weight) {
  T_NUMBER value[N_PIXELS];
  AR_UNROLL(N_PIXELS)
  for (int pixel = 0; pixel < N_PIXELS; pixel++) value[pixel] = patches[pixel * N_PATCH_STEP];
  AR_UNROLL(N_LANES)
  for (int lane = 0; lane < N_LANES; lane++) {
    const T_NUMBER weight = (T_NUMBER)F_WEIGHT(weights, first_weight + lane * N_LANE_STEP);
    AR_UNROLL(N_PIXELS)
    for (int pixel = 0; pixel < N_PIXELS; pixel++) {
      sum[pixel][lane] = F_MULTIPLY_ADD(value[pixel], weight, sum[pixel][lane]);
    }
  }
}

AR_KERNEL void ar_dot(const T_PATCH *patches, const T_WEIGHT *weights, T_SUM *sums,
                      int32_t groups) {
  for (; groups; groups--, weights += N_GROUP_STEP, sums += N_LANES) {
    T_SUM sum[N_PIXELS][N_LANES] = {{0}};
    for (int32_t round = 0; round < N_DEPTH; round += N_UNROLL_DEPTH) {
      AR_UNROLL(N_UNROLL_DEPTH)
      for (int k = 0; k < N_UNROLL_DEPTH; k++) {
        ar_dot_step(sum, patches + round + k, weights, (round + k) * N_DEPTH_STEP);
      }
    }
    AR_UNROLL(N_PIXELS)
    for (int pixel = 0; pixel < N_PIXELS; pixel++) {
      AR_UNROLL(N_LANES)
      for (int lane = 0; lane < N_LANES; lane++) sums[pixel * N_CHUNK + lane] = sum[pixel][lane];
    }
  }
}

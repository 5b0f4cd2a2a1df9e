/* Register-blocked sums of products in plain C: N_PIXELS by N_LANES accumulators. */

/* Stops the compiler from hoisting the loads of later steps, for which it has no registers. */
#if defined(__GNUC__) && (defined(__riscv) || defined(__arm__))
#define AR_END_OF_STEP() __asm__ volatile("" ::: "memory")
#else
#define AR_END_OF_STEP() ((void)0)
#endif

AR_KERNEL void ar_dot(const T_PATCH *patches, const T_WEIGHT *weights, T_SUM *sums,
                      int32_t groups) {
  for (; groups; groups--, weights += N_GROUP_STEP, sums += N_LANES) {
    T_SUM sum[N_PIXELS][N_LANES] = {{0}};
    AR_UNROLL(N_UNROLL_DEPTH)
    for (int32_t k = 0; k < N_DEPTH; k++) {
      T_NUMBER value[N_PIXELS];
      AR_UNROLL(N_PIXELS)
      for (int pixel = 0; pixel < N_PIXELS; pixel++) value[pixel] = patches[pixel * N_PATCH_STEP + k];
      AR_UNROLL(N_LANES)
      for (int lane = 0; lane < N_LANES; lane++) {
        const T_NUMBER weight = (T_NUMBER)F_WEIGHT(weights, k * N_DEPTH_STEP + lane * N_LANE_STEP);
        AR_UNROLL(N_PIXELS)
        for (int pixel = 0; pixel < N_PIXELS; pixel++) sum[pixel][lane] += (T_SUM)(value[pixel] * weight);
      }
      AR_END_OF_STEP();
    }
    AR_UNROLL(N_PIXELS)
    for (int pixel = 0; pixel < N_PIXELS; pixel++) {
      AR_UNROLL(N_LANES)
      for (int lane = 0; lane < N_LANES; lane++) sums[pixel * N_CHUNK + lane] = sum[pixel][lane];
    }
  }
}

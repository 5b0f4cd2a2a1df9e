/* Eight channels of an int8 depthwise convolution in Helium. The plane holds half-words, whose
 * products widen into the sums of the even lanes and of the odd lanes. */

#if AR_HAS_HELIUM
AR_INLINE void ar_copy_row_helium(int16_t *cells, const int8_t *values) {
  __asm__ volatile("movw lr, #N_USED_X\n"
                   "1: vldrb.s16 q0, [%1]\n add %1, %2\n vstrh.16 q0, [%0], #16\n le lr, 1b\n"
                   : "+&r"(cells), "+&l"(values)
                   : "r"(N_INPUT_CHANNELS)
                   : "lr", "q0", "memory");
}
#else
#define ar_copy_row_helium ar_copy_row
#endif

#define AR_HELIUM_FINISH_LANES(sums, half)                                               \
  "vldrw.u32 q2, [%[record], #32 + " half "]\n vldrw.u32 q3, [%[record], #64 + " half "]\n" \
  ".if N_SHIFTS_LEFT\n"                                                                  \
  "vmov.i32 q7, #0\n vmax.s32 q6, q3, q7\n vmin.s32 q3, q3, q7\n"                           \
  "vshl.s32 " sums ", " sums ", q6\n" \
  ".endif\n"                                                                             \
  AR_HELIUM_RESCALE(sums)

/* A record holds the biases, factors and exponents, each for the even lanes and then the odd, and
 * then the weights by tap. */
AR_INLINE void ar_filter_plane_helium(const int16_t *plane, const ar_layer *layer, int32_t filter,
                                      int8_t *output, int32_t rows) {
  const uint32_t *record = layer->weights + filter / 8 * (24 + 2 * N_FILTER_Y * N_FILTER_X);
  for (; rows; rows--, plane += N_STRIDE_Y * N_PLANE_X * 8) {
    const int16_t *corner = plane;
#if AR_HAS_HELIUM
    const void *cells, *weights;
    __asm__ volatile(
        "mov lr, #N_LOW\n vdup.16 q4, lr\n mov lr, #N_HIGH\n vdup.16 q5, lr\n"
        "movw lr, #N_OUTPUT_X\n"
        "1: vldrw.u32 q0, [%[record]]\n vldrw.u32 q1, [%[record], #16]\n"
        "add %[weights], %[record], #96\n mov %[cells], %[corner]\n"
        ".rept N_FILTER_Y\n"
        ".rept N_FILTER_X\n"
        "vldrh.u16 q2, [%[cells]], #16 * N_DILATION_X\n vldrb.s16 q3, [%[weights]], #8\n"
        "vmullb.s16 q6, q2, q3\n vadd.i32 q0, q0, q6\n"
        "vmullt.s16 q7, q2, q3\n vadd.i32 q1, q1, q7\n"
        ".endr\n"
        "add %[cells], %[next_row]\n"
        ".endr\n"
        AR_HELIUM_FINISH_LANES("q0", "0") AR_HELIUM_FINISH_LANES("q1", "16")
        "vqmovnb.s32 q2, q0\n vqmovnt.s32 q2, q1\n vqadd.s16 q2, q2, %[zero]\n"
        "vmax.s16 q2, q2, q4\n vmin.s16 q2, q2, q5\n vstrb.16 q2, [%[output]]\n"
        "addw %[output], %[output], #N_CHANNELS\n addw %[corner], %[corner], #16 * N_STRIDE_X\n"
        "le lr, 1b\n"
        : [corner] "+&r"(corner), [output] "+&l"(output), [cells] "=&r"(cells),
          [weights] "=&l"(weights)
        : [record] "r"(record), [zero] "r"(N_ZERO_POINT),
          [next_row] "r"(16 * (N_DILATION_Y * N_PLANE_X - N_FILTER_X * N_DILATION_X))
        : "lr", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "memory");
#else
    for (int32_t x = 0; x < N_OUTPUT_X; x++, corner += N_STRIDE_X * 8, output += N_CHANNELS) {
      for (int lane = 0; lane < 8; lane++) {
        const int32_t *own = (const int32_t *)record + lane % 2 * 4 + lane / 2;
        const ar_scale scale = {own[8], own[16], N_ZERO_POINT};
        uint32_t sum = 0;
        for (int32_t tap = 0; tap < N_FILTER_Y * N_FILTER_X; tap++) {
          const int32_t weight = ((const int8_t *)(record + 24))[tap * 8 + lane];
          sum += (uint32_t)(corner[ar_cell_of_tap(tap) * 8 + lane] * weight);
        }
        output[lane] = ar_finish(layer, sum, own[0], scale);
      }
    }
#endif
  }
}

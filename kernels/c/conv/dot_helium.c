/* Helium sums of products: three pixels or one, by two channels, a vector of each at a time.
 * A group's weights alternate between its two channels by blocks of N_BLOCK. */

AR_INLINE void ar_put_vectors(T_INPUT *patch, int32_t start, const T_INPUT *values, int32_t count) {
  patch += start;
#if AR_HAS_HELIUM
  __asm__ volatile("dlstp.8 lr, %2\n"
                   "1: vldrb.u8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 1b\n"
                   : "+r"(patch), "+r"(values)
                   : "r"((size_t)count * sizeof *values)
                   : "lr", "q0", "memory");
#else
  memcpy(patch, values, (size_t)count * sizeof *values);
#endif
}

/* Loads and products alternate, so that their beats overlap. */
#define AR_HELIUM_BLOCK(multiply, load_weights, type)                         \
  load_weights " q0, [r1], #N_BLOCK\n vldrb.u8 q2, [r0], #16\n"               \
  multiply type " r2, q2, q0\n" load_weights " q1, [r1], #N_BLOCK\n"          \
  multiply type " r4, q2, q1\n"                                               \
  ".if N_PIXELS == 3\n"                                                       \
  "vldrb.u8 q3, [r3], #16\n" multiply type " r6, q3, q0\n"                    \
  "vldrb.u8 q2, [r5], #16\n" multiply type " r8, q3, q1\n"                    \
  multiply type " r10, q2, q0\n" multiply type " r12, q2, q1\n"               \
  ".endif\n"

#define AR_HELIUM_TYPED_BLOCK(multiply)                            \
  ".if N_BLOCK == 16\n" AR_HELIUM_BLOCK(multiply, "vldrb.u8", ".s8") \
  ".else\n" AR_HELIUM_BLOCK(multiply, "vldrb.s16", ".s16") ".endif\n"

#if AR_HAS_HELIUM
AR_NAKED void ar_dot_helium(AR_UNUSED const T_PATCH *patches, AR_UNUSED const int8_t *weights,
                            AR_UNUSED uint32_t *sums, AR_UNUSED int32_t groups) {
  __asm__("push {r4-r11, lr}\n mov r7, r2\n mov r9, r3\n"
          "movw r2, #:lower16:N_PATCH_STEP * 16 / N_BLOCK\n"
          "movt r2, #:upper16:N_PATCH_STEP * 16 / N_BLOCK\n"
          "add r3, r0, r2\n add r5, r3, r2\n movw r11, #N_ROUNDS\n push {r0, r3, r5}\n"
          "1: ldm sp, {r0, r3, r5}\n"
          AR_HELIUM_TYPED_BLOCK("vmladav")
          ".rept N_LEAD_BLOCKS\n" AR_HELIUM_TYPED_BLOCK("vmladava") ".endr\n"
          ".if N_ROUNDS\n"
          "dls lr, r11\n"
          "2: .rept N_ROUND_BLOCKS\n" AR_HELIUM_TYPED_BLOCK("vmladava") ".endr\n"
          "le lr, 2b\n"
          ".endif\n"
          ".if N_PIXELS == 3\n"
          "strd r10, r12, [r7, #8 * N_CHUNK]\n strd r6, r8, [r7, #4 * N_CHUNK]\n"
          ".endif\n"
          "strd r2, r4, [r7], #8\n subs r9, r9, #1\n bne 1b\n"
          "add sp, #12\n pop {r4-r11, pc}\n");
}
#else
AR_INLINE void ar_dot_helium(const T_PATCH *patches, const int8_t *weights, uint32_t *sums,
                             int32_t groups) {
  for (int32_t channel = 0; channel < 2 * groups; channel++) {
    const int8_t *filter = weights + channel / 2 * N_GROUP_STEP + channel % 2 * N_BLOCK;
    for (int pixel = 0; pixel < N_PIXELS; pixel++) {
      uint32_t sum = 0;
      for (int32_t k = 0; k < N_PATCH_STEP; k++) {
        sum += (uint32_t)(patches[pixel * N_PATCH_STEP + k] * filter[k + k / N_BLOCK * N_BLOCK]);
      }
      sums[pixel * N_CHUNK + channel] = sum;
    }
  }
}
#endif

#define AR_HELIUM_FINISH_PIXEL(load, output)                          \
  "vldrw.u32 q0, " load "\n vadd.i32 q0, q0, q1\n"                    \
  ".if N_SHIFTS_LEFT\n vshl.s32 q0, q0, q4\n .endif\n"                \
  AR_HELIUM_RESCALE("q0")                                             \
  "vadd.i32 q0, q0, r7\n vmax.s32 q0, q0, q5\n vmin.s32 q0, q0, q6\n" \
  "vstrb.32 q0, [" output "], #4\n"

/* The table is that of ar_finish_any, one row a field. Tail predication ends the last vector. */
#if AR_HAS_HELIUM
AR_NAKED void ar_finish_vectors(AR_UNUSED const uint32_t *sums, AR_UNUSED const int32_t *bias,
                                AR_UNUSED const int32_t *factors, AR_UNUSED int8_t *output,
                                AR_UNUSED int32_t count) {
  __asm__("ldr r12, [sp]\n push {r4-r8, lr}\n vpush {d8-d15}\n"
          "mov r7, #N_LOW\n vdup.32 q5, r7\n mov r7, #N_HIGH\n vdup.32 q6, r7\n"
          "movw r7, #N_FIELD_STEP\n add r6, r2, r7, lsl #2\n"
          "movw r7, #N_CHANNELS\n adds r4, r3, r7\n adds r5, r4, r7\n mov r7, #N_ZERO_POINT\n"
          "dlstp.32 lr, r12\n"
          "1: vldrw.u32 q1, [r1], #16\n"
          "vldrw.u32 q2, [r2], #16 * N_SCALE_STEP\n vldrw.u32 q3, [r6], #16 * N_SCALE_STEP\n"
          ".if N_SHIFTS_LEFT\n"
          "vmov.i32 q7, #0\n vmax.s32 q4, q3, q7\n vmin.s32 q3, q3, q7\n"
          ".endif\n"
          ".if N_PIXELS == 3\n"
          AR_HELIUM_FINISH_PIXEL("[r0, #8 * N_CHUNK]", "r5")
          AR_HELIUM_FINISH_PIXEL("[r0, #4 * N_CHUNK]", "r4")
          ".endif\n"
          AR_HELIUM_FINISH_PIXEL("[r0], #16", "r3")
          "letp lr, 1b\n vpop {d8-d15}\n pop {r4-r8, pc}\n");
}
AR_INLINE void ar_finish_tile_helium(const ar_layer *layer, const uint32_t *sums,
                                     const uint32_t *starts, int8_t *output, int32_t first,
                                     int32_t count) {
  const int32_t *factors = layer->scales + first * N_SCALE_STEP;
  (void)starts;
  ar_finish_vectors(sums, layer->bias + first, factors, output + first, count);
}
#else
#define ar_finish_tile_helium ar_finish_tile
#endif

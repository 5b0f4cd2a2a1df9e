/* Thumb-1 sums of products: one pixel by 4 or 8 channels, three instructions a product.
 *
 * The high registers can only be added to, so they hold sums. Weights are stored unsigned because
 * only LDRB has an immediate offset. A block is 32 weights. */

#define AR_THUMB1_PRODUCT(sum, lane)           \
  "ldrb r3, [r1, #\\k * N_LANES + " lane "]\n" \
  "muls r3, r2, r3\n"                          \
  "add " sum ", r3\n"

#if AR_HAS_THUMB
AR_NAKED void ar_sum_group_thumb1(AR_UNUSED const int8_t *patch, AR_UNUSED const uint8_t *weights,
                                  AR_UNUSED uint32_t *sums, AR_UNUSED const int8_t *end) {
  __asm__(".syntax unified\n"
          "push {r4-r7, lr}\n mov r4, r8\n mov r5, r9\n mov r6, r10\n push {r2, r4-r6}\n"
          "mov lr, r3\n movs r4, #0\n movs r5, #0\n movs r6, #0\n movs r7, #0\n"
          ".if N_LANES == 8\n mov r8, r4\n mov r9, r4\n mov r10, r4\n mov r12, r4\n .endif\n"
          "1:\n"
          ".irp k, 0, 1, 2, 3, 4, 5, 6, 7\n"
          ".if \\k * N_LANES < 32\n"
          "ldrb r2, [r0, #\\k]\n sxtb r2, r2\n"
          AR_THUMB1_PRODUCT("r4", "0") AR_THUMB1_PRODUCT("r5", "1")
          AR_THUMB1_PRODUCT("r6", "2") AR_THUMB1_PRODUCT("r7", "3")
          ".if N_LANES == 8\n"
          AR_THUMB1_PRODUCT("r8", "4") AR_THUMB1_PRODUCT("r9", "5")
          AR_THUMB1_PRODUCT("r10", "6") AR_THUMB1_PRODUCT("r12", "7")
          ".endif\n .endif\n .endr\n"
          "adds r1, #32\n adds r0, #32 / N_LANES\n cmp r0, lr\n bne 1b\n"
          "pop {r2}\n stmia r2!, {r4-r7}\n"
          ".if N_LANES == 8\n"
          "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r12\n stmia r2!, {r4-r7}\n"
          ".endif\n"
          "pop {r4-r6}\n mov r8, r4\n mov r9, r5\n mov r10, r6\n pop {r4-r7, pc}\n");
}
AR_INLINE void ar_dot_thumb1(const int8_t *patch, const uint8_t *weights, uint32_t *sums,
                             int32_t groups) {
  for (; groups; groups--, weights += N_GROUP_STEP, sums += N_LANES) {
    ar_sum_group_thumb1(patch, weights, sums, patch + N_PATCH_STEP);
  }
}
#else
AR_INLINE void ar_dot_thumb1(const int8_t *patch, const uint8_t *weights, uint32_t *sums,
                             int32_t groups) {
  for (int32_t channel = 0; channel < groups * N_LANES; channel++) {
    const uint8_t *filter = weights + channel / N_LANES * N_GROUP_STEP + channel % N_LANES;
    sums[channel] = 0;
    for (int32_t k = 0; k < N_PATCH_STEP; k++) {
      sums[channel] += (uint32_t)(patch[k] * filter[k * N_LANES]);
    }
  }
}
#endif

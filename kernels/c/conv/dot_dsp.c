/* Sums of products with SMLAD: three pixels or one, by two channels.
 *
 * Each four inputs become the half-word pairs (0, 2) and (1, 3), and the pixels' pairs are
 * interleaved, so that one LDM fetches a pair for each. A group's weights are: the first bias, a
 * word for each pair, and the second bias. Each half of that word holds a weight of both channels.
 *
 * If N_IS_NESTED, a half is the number 256 * second + first. SMLAD on the word as it is then sums
 * 256 * second + first, and one SXTB16 gives first alone; the second channel's sum follows from
 * the difference. That saves an SXTB16 a word, but needs that sum to fit 24 bits. */

#define ar_pair_index(k) (((k) / 4 * 2 + (k) % 2) * 2 * N_PIXELS + (k) / 2 % 2)

AR_INLINE void ar_pair_int8(ar_bits32 *pairs, const int8_t *four) {
  const uint32_t word = ar_load_word(four);
  pairs[0] = ar_even_bytes(word);
  pairs[N_PIXELS] = ar_odd_bytes(word);
}

AR_INLINE void ar_pair_uint8(ar_bits32 *pairs, const uint8_t *four) {
  const uint32_t word = ar_load_word(four);
  pairs[0] = word & 0x00FF00FFu;
  pairs[N_PIXELS] = word >> 8 & 0x00FF00FFu;
}

AR_INLINE void ar_pair_int16(ar_bits32 *pairs, const int16_t *four) {
  const uint32_t first = ar_load_word(four), second = ar_load_word(four + 2);
  pairs[0] = (first & 0xFFFFu) | second << 16;
  pairs[N_PIXELS] = first >> 16 | (second & 0xFFFF0000u);
}

/* `start` is a multiple of 4, and `count` is a whole run. */
AR_INLINE void ar_put_pairs(int16_t *patch, int32_t start, const T_INPUT *values, int32_t count) {
  ar_bits32 *pairs = (ar_bits32 *)(patch + start * N_PIXELS);
  for (; count; count -= 4 * N_UNROLL_QUADS) {
    AR_UNROLL(N_UNROLL_QUADS)
    for (int quad = 0; quad < N_UNROLL_QUADS; quad++, values += 4, pairs += 2 * N_PIXELS) {
      F_PAIR(pairs, values);
    }
  }
}

AR_INLINE void ar_put_some_pairs(int16_t *patch, int32_t start, const T_INPUT *values,
                                 int32_t count) {
  ar_bits32 *pairs = (ar_bits32 *)(patch + start * N_PIXELS);
  for (; count; count -= 4, values += 4, pairs += 2 * N_PIXELS) F_PAIR(pairs, values);
}

#define ar_unstage_pairs(patch, gathered) ar_put_pairs(patch, 0, gathered, (N_DEPTH + 3) / 4 * 4)

AR_INLINE uint32_t ar_pairs_total(const int16_t *patch) {
  uint32_t total = 0;
  for (int32_t quad = 0; quad < N_DEPTH / 4; quad++, patch += 4 * N_PIXELS) {
    total = ar_dual_multiply_add(ar_load_word(patch), 0x00010001, total);
    total = ar_dual_multiply_add(ar_load_word(patch + 2 * N_PIXELS), 0x00010001, total);
  }
  for (int k = 0; k < N_DEPTH % 4; k++) total += (uint32_t)patch[ar_pair_index(k)];
  return total;
}

/* The plain twin of all the loops below. */
AR_INLINE void ar_dot_pairs_plain(const T_PATCH *patches, const uint32_t *weights, uint32_t *sums,
                                  int32_t groups) {
  for (; groups; groups--, weights += N_GROUP_STEP, sums += 2) {
    for (int pixel = 0; pixel < N_PIXELS; pixel++) {
      uint32_t first = weights[0], second = weights[N_GROUP_STEP - 1];
      for (int32_t k = 0; k < (N_GROUP_STEP - 2) * 2; k++) {
        const int32_t value = patches[pixel * N_PATCH_STEP + F_PATCH_INDEX(k)];
        const int16_t both = (int16_t)(weights[1 + k / 4 * 2 + k % 2] >> (k & 2) * 8);
        first += (uint32_t)(value * (int8_t)both);
        second += (uint32_t)(value * ((both - (N_IS_NESTED ? (int8_t)both : 0)) >> 8));
      }
      sums[pixel * N_CHUNK] = first, sums[pixel * N_CHUNK + 1] = second;
    }
  }
}

/* N_ROUNDS rounds of N_ROUND_BLOCKS blocks, after N_LEAD_BLOCKS. lr counts. */
#define AR_ASM_REPEAT(block)                     \
  ".rept N_LEAD_BLOCKS\n" block ".endr\n"        \
  ".if N_ROUNDS\n"                               \
  "movw lr, #N_ROUNDS\n"                         \
  "2: .rept N_ROUND_BLOCKS\n" block ".endr\n"    \
  "subs lr, lr, #1\n bne 2b\n"                   \
  ".endif\n"

/* Three pixels: r0 patches, r1 weights, r7-r9 the first channel's sums, r10-r12 the second's.
 * The last six arguments are what is added to; the first pair adds to the bias in r7. */
#define AR_ASM_PAIR_OF_THREE(word, a0, a1, a2, b0, b1, b2)                   \
  "ldmia r0!, {r4-r6}\n"                                                     \
  ".if N_IS_NESTED\n"                                                        \
  "smlad r10, r4, " word ", " b0 "\n smlad r11, r5, " word ", " b1 "\n"      \
  "smlad r12, r6, " word ", " b2 "\n sxtb16 r2, " word "\n"                  \
  ".else\n"                                                                  \
  "ldr r2, [r1], #4\n sxtb16 r3, r2, ror #8\n sxtb16 r2, r2\n"               \
  "smlad r10, r4, r3, " b0 "\n smlad r11, r5, r3, " b1 "\n"                  \
  "smlad r12, r6, r3, " b2 "\n"                                              \
  ".endif\n"                                                                 \
  "smlad r9, r6, r2, " a2 "\n smlad r8, r5, r2, " a1 "\n smlad r7, r4, r2, " a0 "\n"

#define AR_ASM_NEXT_PAIR(word) AR_ASM_PAIR_OF_THREE(word, "r7", "r8", "r9", "r10", "r11", "r12")

#define AR_ASM_SECOND_SUM(second, first, bias)                                  \
  "sub " second ", " second ", " first "\n"                                     \
  "add " second ", " bias ", " second ", asr #8\n"

#define AR_ASM_GROUP_OF_THREE                                                                     \
  ".if N_IS_NESTED\n"                                                                             \
  "ldr r7, [r1], #4\n ldrd r2, r3, [r1], #8\n"                                                    \
  AR_ASM_PAIR_OF_THREE("r2", "r7", "r7", "r7", "r7", "r7", "r7")                                  \
  ".else\n"                                                                                       \
  "movw r2, #N_GROUP_STEP - 1\n ldr r12, [r1, r2, lsl #2]\n ldr r7, [r1], #4\n"                   \
  AR_ASM_PAIR_OF_THREE("r2", "r7", "r7", "r7", "r12", "r12", "r12")                               \
  ".endif\n"                                                                                      \
  AR_ASM_NEXT_PAIR("r3")                                                                          \
  AR_ASM_REPEAT(".if N_IS_NESTED\n ldrd r2, r3, [r1], #8\n .endif\n"                              \
                AR_ASM_NEXT_PAIR("r2") AR_ASM_NEXT_PAIR("r3"))                                    \
  "ldr r2, [r1], #4\n"                                                                            \
  ".if N_IS_NESTED\n"                                                                             \
  AR_ASM_SECOND_SUM("r10", "r7", "r2") AR_ASM_SECOND_SUM("r11", "r8", "r2")                       \
  AR_ASM_SECOND_SUM("r12", "r9", "r2")                                                            \
  ".endif\n"

#if AR_HAS_DSP
AR_NAKED void ar_dot_three_pixels(AR_UNUSED const int16_t *patches,
                                  AR_UNUSED const uint32_t *weights, AR_UNUSED uint32_t *sums,
                                  AR_UNUSED int32_t groups) {
  __asm__("push {r0, r2-r11, lr}\n"
          "1:\n" AR_ASM_GROUP_OF_THREE
          "ldm sp, {r0, r2, r3}\n"
          "strd r9, r12, [r2, #8 * N_CHUNK]\n strd r8, r11, [r2, #4 * N_CHUNK]\n"
          "strd r7, r10, [r2], #8\n"
          "subs r3, #1\n strd r2, r3, [sp, #4]\n bne 1b\n"
          "pop {r0, r2-r11, pc}\n");
}
#else
#define ar_dot_three_pixels ar_dot_pairs_plain
#endif

#define AR_ASM_STORE_CHANNEL(sum0, sum1, sum2, channel)                                        \
  "ldmia r2!, {r4-r6}\n"                                                                       \
  F_ASM_FINISH(sum0, "r4", "r5", "r6", "r0") "strb " sum0 ", [r3, #" channel "]\n"             \
  F_ASM_FINISH(sum1, "r4", "r5", "r6", "r0") "strb " sum1 ", [r3, #N_CHANNELS + " channel "]\n" \
  F_ASM_FINISH(sum2, "r4", "r5", "r6", "r0") "strb " sum2 ", [r3, #2 * N_CHANNELS + " channel "]\n"

/* A whole tile of int8, finished while the sums are still in registers. */
#if AR_HAS_DSP
AR_NAKED void ar_finished_three(AR_UNUSED const int16_t *patches, AR_UNUSED const uint32_t *weights,
                                AR_UNUSED const int32_t *scales, AR_UNUSED int8_t *output) {
  __asm__("push {r4-r11, lr}\n addw lr, r3, #N_CHANNELS\n push {r0, r2, r3, lr}\n"
          "1: ldr r0, [sp]\n" AR_ASM_GROUP_OF_THREE
          "ldrd r2, r3, [sp, #4]\n"
          AR_ASM_STORE_CHANNEL("r7", "r8", "r9", "0") AR_ASM_STORE_CHANNEL("r10", "r11", "r12", "1")
          "ldr r0, [sp, #12]\n adds r3, #2\n strd r2, r3, [sp, #4]\n cmp r3, r0\n bne 1b\n"
          "add sp, #16\n pop {r4-r11, pc}\n");
}
AR_INLINE void ar_tile_of_three(const int16_t *patches, const ar_layer *layer, uint32_t *sums,
                                int8_t *output) {
  (void)sums;
  ar_finished_three(patches, layer->weights, layer->scales, output);
}
#else
AR_INLINE void ar_tile_of_three(const int16_t *patches, const ar_layer *layer, uint32_t *sums,
                                int8_t *output) {
  for (int32_t first = 0; first < N_CHANNELS; first += 2) {
    uint32_t own[3 * N_CHUNK];
    (void)sums;
    ar_dot_pairs_plain(patches, layer->weights + first / 2 * N_GROUP_STEP, own, 1);
    ar_finish_tile(layer, own, own, output, first, 2);
  }
}
#endif

/* One pixel: r10 and r11 are the sums, r2-r5 hold inputs and r6-r9 weights. */
#define AR_ASM_PAIR_OF_ONE(pair, word)                           \
  ".if N_IS_NESTED == 0\n"                                       \
  "sxtb16 r12, " word ", ror #8\n smlad r11, " pair ", r12, r11\n" \
  ".else\n"                                                      \
  "smlad r11, " pair ", " word ", r11\n"                         \
  ".endif\n"                                                     \
  "sxtb16 " word ", " word "\n smlad r10, " pair ", " word ", r10\n"

/* Widened inputs come from the patch. Raw ones, whose address may be odd, are widened each time. */
#define AR_ASM_FOUR_INPUTS(even, odd)                                                \
  ".if N_IS_RAW\n"                                                                   \
  "ldr " odd ", [r0], #4\n sxtb16 " even ", " odd "\n sxtb16 " odd ", " odd ", ror #8\n" \
  ".endif\n"

#if AR_HAS_DSP
AR_NAKED void ar_dot_one_pixel(AR_UNUSED const T_PATCH *patch, AR_UNUSED const uint32_t *weights,
                               AR_UNUSED uint32_t *sums, AR_UNUSED int32_t groups) {
  __asm__("push {r0, r2-r11, lr}\n"
          "1: ldr r10, [r1], #4\n"
          ".if N_IS_NESTED\n mov r11, r10\n .else\n mov r11, #0\n .endif\n"
          ".if N_GROUP_STEP % 4 == 0\n" /* an odd block of four comes first */
          ".if N_IS_RAW == 0\n ldmia r0!, {r2, r3}\n .endif\n"
          AR_ASM_FOUR_INPUTS("r2", "r3") "ldmia r1!, {r6, r7}\n"
          AR_ASM_PAIR_OF_ONE("r2", "r6") AR_ASM_PAIR_OF_ONE("r3", "r7")
          ".endif\n"
          AR_ASM_REPEAT(".if N_IS_RAW == 0\n ldmia r0!, {r2-r5}\n .endif\n"
                        AR_ASM_FOUR_INPUTS("r2", "r3") AR_ASM_FOUR_INPUTS("r4", "r5")
                        "ldmia r1!, {r6-r9}\n"
                        AR_ASM_PAIR_OF_ONE("r2", "r6") AR_ASM_PAIR_OF_ONE("r3", "r7")
                        AR_ASM_PAIR_OF_ONE("r4", "r8") AR_ASM_PAIR_OF_ONE("r5", "r9"))
          "ldr r4, [r1], #4\n"
          ".if N_IS_NESTED\n" AR_ASM_SECOND_SUM("r11", "r10", "r4") ".else\n add r11, r4\n .endif\n"
          "ldm sp, {r0, r2, r3}\n strd r10, r11, [r2], #8\n"
          "subs r3, #1\n strd r2, r3, [sp, #4]\n bne 1b\n"
          "pop {r0, r2-r11, pc}\n");
}
#else
#define ar_dot_one_pixel ar_dot_pairs_plain
#endif

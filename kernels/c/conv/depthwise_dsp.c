/* One channel of a depthwise convolution with SMLAD, on a plane of half-words, two outputs at a
 * time. Each word of weights holds two pairs of taps, in bytes (0, 2) and (1, 3). */

/* Any filter without dilation along its rows. A row of weights is padded to whole words.
 * Weights that need nine bits, as uint8 ones do, come as one pair a word instead. */
AR_INLINE void ar_filter_plane_dsp(const int16_t *plane, const ar_layer *layer, int32_t filter,
                                   T_OUTPUT *output, int32_t rows) {
  enum { PAIRS = (N_FILTER_X + 1) / 2, WORDS = (PAIRS + N_PAIRS_PER_WORD - 1) / N_PAIRS_PER_WORD };
  const uint32_t *weights = layer->weights + filter * N_FILTER_Y * WORDS;
  const ar_scale scale = ar_scale_at(layer->scales, filter);
  const T_BIAS bias = layer->bias[filter];
  for (; rows; rows--, plane += N_STRIDE_Y * N_PLANE_X, output += N_OUTPUT_X * N_CHANNELS) {
    for (int32_t x = 0; x < N_OUTPUT_X; x += 2) {
      uint32_t left = 0, right = 0;
      AR_UNROLL(N_UNROLL_TAPS)
      for (int32_t index = 0; index < N_FILTER_Y * PAIRS; index++) {
        const int32_t row = index / PAIRS, pair = index % PAIRS;
        const uint32_t word = weights[row * WORDS + pair / N_PAIRS_PER_WORD];
        const uint32_t taps =
            N_PAIRS_PER_WORD == 1 ? word : pair % 2 ? ar_odd_bytes(word) : ar_even_bytes(word);
        const int16_t *cells = plane + row * N_DILATION_Y * N_PLANE_X + x * N_STRIDE_X + 2 * pair;
        left = ar_dual_multiply_add(ar_load_word(cells), taps, left);
        if (N_OUTPUT_X == 1) continue;
        right = ar_dual_multiply_add(ar_load_word(cells + N_STRIDE_X), taps, right);
      }
      output[x * N_CHANNELS] = ar_finish(layer, left, bias, scale);
      if (N_OUTPUT_X % 2 && x + 1 == N_OUTPUT_X) break;
      output[(x + 1) * N_CHANNELS] = ar_finish(layer, right, bias, scale);
    }
  }
}

/* One filter row for the left sum r4 and, if `both`, the right sum r5. Its taps are held as the
 * pairs (0, 1) and (1, 2), and the cells arrive as (0, 1) and (2, 3). */
#define AR_ASM_FILTER_ROW(both, row, front, back, sum)                                  \
  "ldrd r2, r3, [r0, #2 * N_DILATION_Y * N_PLANE_X * " row "]\n"                        \
  "smlad r4, r2, " front ", " sum "\n smlabt r4, r3, " back ", r4\n"                    \
  ".if " both " && N_STRIDE_X == 1\n"                                                   \
  "smlatb r5, r2, " front ", r5\n smlad r5, r3, " back ", r5\n"                         \
  ".elseif " both "\n"                                                                  \
  "ldr r2, [r0, #2 * N_DILATION_Y * N_PLANE_X * " row " + 8]\n"                         \
  "smlad r5, r3, " front ", r5\n smlabt r5, r2, " back ", r5\n"                         \
  ".endif\n"

/* The stack holds: factor, shift, addend, bias, rows left. */
#define AR_ASM_FILTER_OUTPUTS(both)                                                     \
  "ldr r5, [sp, #12]\n"                                                                 \
  AR_ASM_FILTER_ROW(both, "0", "r6", "r7", "r5")                                        \
  AR_ASM_FILTER_ROW(both, "1", "r8", "r9", "r4")                                        \
  AR_ASM_FILTER_ROW(both, "2", "r10", "r11", "r4")                                      \
  ".if N_IS_SHORTEST\n"                                                                 \
  "ldm sp, {r2, r3, r12}\n"                                                             \
  AR_ASM_TIES_UP("r4", "r2", "r3", "r12", "")                                           \
  ".if " both "\n" AR_ASM_TIES_UP("r5", "r2", "r3", "r12", "") ".endif\n"               \
  ".else\n"                                                                             \
  "str r0, [sp, #20]\n ldm sp, {r2, r3, r12}\n"                                         \
  AR_ASM_TIES_AWAY("r4", "r2", "r3", "r12", "r0")                                       \
  ".if " both "\n" AR_ASM_TIES_AWAY("r5", "r2", "r3", "r12", "r0") ".endif\n"           \
  "ldr r0, [sp, #20]\n"                                                                 \
  ".endif\n"                                                                            \
  ".if " both "\n strb r5, [r1, #N_CHANNELS]\n .endif\n"                                \
  ".if (1 + " both ") * N_CHANNELS < 256\n strb r4, [r1], #(1 + " both ") * N_CHANNELS\n" \
  ".else\n strb r4, [r1]\n addw r1, r1, #(1 + " both ") * N_CHANNELS\n .endif\n"

/* A 3x3 filter on int8 with all nine taps in registers. A filter's record is its scale, its bias,
 * and a word for each row that holds the taps 0, 1, 1, 2. */
#if AR_HAS_DSP
AR_NAKED void ar_filter_record(AR_UNUSED const int16_t *plane, AR_UNUSED int8_t *output,
                               AR_UNUSED const uint32_t *record, AR_UNUSED int32_t rows) {
  __asm__("push {r4-r11, lr}\n mov r12, r3\n"
          "ldm r2, {r2-r6, r8, r10}\n sub sp, #4\n push {r2-r5, r12}\n"
          "sxtb16 r7, r6, ror #8\n sxtb16 r6, r6\n sxtb16 r9, r8, ror #8\n sxtb16 r8, r8\n"
          "sxtb16 r11, r10, ror #8\n sxtb16 r10, r10\n"
          "1:\n"
          ".if N_OUTPUT_X >= 4\n movw lr, #N_OUTPUT_X / 2\n .endif\n"
          ".if N_OUTPUT_X >= 2\n"
          "2:\n" AR_ASM_FILTER_OUTPUTS("1") "adds r0, #4 * N_STRIDE_X\n"
          ".endif\n"
          ".if N_OUTPUT_X >= 4\n subs lr, lr, #1\n bne 2b\n .endif\n"
          ".if N_OUTPUT_X % 2\n" AR_ASM_FILTER_OUTPUTS("0") ".endif\n"
          "addw r0, r0, #2 * N_STRIDE_Y * N_PLANE_X - N_OUTPUT_X / 2 * 4 * N_STRIDE_X\n"
          "ldr r2, [sp, #16]\n subs r2, #1\n str r2, [sp, #16]\n bne 1b\n"
          "add sp, #24\n pop {r4-r11, pc}\n");
}
#else
AR_INLINE void ar_filter_record(const int16_t *plane, int8_t *output, const uint32_t *record,
                                int32_t rows) {
  const ar_scale scale = {(int32_t)record[0], (int32_t)record[1], (int32_t)record[2]};
  for (int32_t pixel = 0; pixel < rows * N_OUTPUT_X; pixel++) {
    const int16_t *cells =
        plane + pixel / N_OUTPUT_X * N_STRIDE_Y * N_PLANE_X + pixel % N_OUTPUT_X * N_STRIDE_X;
    uint32_t sum = 0;
    for (int row = 0; row < 3; row++, cells += N_DILATION_Y * N_PLANE_X * (row < 3)) {
      sum = ar_dual_multiply_add(ar_load_word(cells), ar_even_bytes(record[4 + row]), sum);
      sum += (uint32_t)(cells[2] * (int8_t)(record[4 + row] >> 24));
    }
    output[pixel * N_CHANNELS] = ar_finish(NULL, sum, (int32_t)record[3], scale);
  }
}
#endif

#define ar_filter_plane_three(plane, layer, filter, output, rows) \
  ar_filter_record(plane, output, (layer)->weights + 7 * (filter), rows)

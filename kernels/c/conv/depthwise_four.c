/* Four int8 channels of a depthwise convolution at once, straight from the input. This is for few
 * outputs and many taps, as in a streaming model. A group's record is four biases, a word of
 * weights for each tap, and four scales. */

AR_INLINE void ar_multiply_add_four(uint32_t sums[4], uint32_t values, uint32_t weights) {
#if AR_HAS_DSP
  uint32_t even_values, even_weights;
  __asm__ volatile("sxtb16 %6, %4\n sxtb16 %7, %5\n smlabb %0, %6, %7, %0\n smlatt %2, %6, %7, %2\n"
                   "sxtb16 %4, %4, ror #8\n sxtb16 %5, %5, ror #8\n"
                   "smlabb %1, %4, %5, %1\n smlatt %3, %4, %5, %3"
                   : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]), "+r"(values),
                     "+r"(weights), "=&r"(even_values), "=&r"(even_weights));
#else
  for (int lane = 0; lane < 4; lane++) {
    sums[lane] += (uint32_t)((int8_t)(values >> 8 * lane) * (int8_t)(weights >> 8 * lane));
  }
#endif
}

AR_INLINE int8_t ar_finish_short(uint32_t sum, const uint32_t *fields) {
  const ar_scale scale = {(int32_t)fields[0], (int32_t)fields[1], (int32_t)fields[2]};
#if AR_HAS_DSP
  uint32_t spare;
  __asm__(F_ASM_FINISH("%0", "%2", "%3", "%4", "%1")
          : "+&r"(sum), "=&r"(spare)
          : "r"(scale.factor), "r"(scale.shift), "r"(scale.addend)
          : "cc");
  return (int8_t)sum;
#else
  return ar_finish(NULL, sum, 0, scale);
#endif
}

/* Not inline, or the compiler would keep an address for every tap across the loops around it. */
AR_KERNEL void ar_filter_four(const int8_t *corner, const uint32_t *record, int8_t *output) {
  enum { TAPS = N_FILTER_Y * N_FILTER_X };
  uint32_t sums[4] = {record[0], record[1], record[2], record[3]};
  AR_UNROLL(N_UNROLL_TAPS)
  for (int32_t tap = 0; tap < TAPS; tap++) {
    const uint32_t values = ar_load_word(corner + ar_cell_of_tap(tap) * N_CELL_STEP);
    ar_multiply_add_four(sums, values, record[4 + tap]);
  }
  AR_UNROLL(4)
  for (int lane = 0; lane < 4; lane++) {
    output[lane] = ar_finish_short(sums[lane], record + 4 + TAPS + 3 * lane);
  }
}

AR_INLINE void ar_filter_plane_four(const int8_t *plane, const ar_layer *layer, int32_t filter,
                                    int8_t *output, int32_t rows) {
  const uint32_t *record = layer->weights + filter / 4 * (16 + N_FILTER_Y * N_FILTER_X);
  for (; rows; rows--, plane += N_STRIDE_Y * N_PLANE_X * N_CELL_STEP) {
    for (int32_t x = 0; x < N_OUTPUT_X; x++, output += N_CHANNELS) {
      ar_filter_four(plane + x * N_STRIDE_X * N_CELL_STEP, record, output);
    }
  }
}

/* Pooling, N_LANES channels at a time. Windows are cut to the image, so the loops test nothing. */

typedef struct {
  ar_window window;
  T_NUMBER low;
  T_NUMBER high;
} ar_pool_parameters;

/* The real cells of one window. */
typedef struct {
  const T_VALUE *first;
  int32_t rows;
  int32_t columns;
  int32_t row_gap; /* from the end of one row to the start of the next */
} ar_cells;

#define ar_pool_add_max(total, value) AR_MAX(total, value)

#define ar_pool_add_average(total, value) ((total) + (value))

#define ar_pool_add_l2(total, value) ((total) + (value) * (value))

#define ar_pool_end_max(total, count) (total)

#define ar_pool_end_average(total, count) \
  (((total) + ((total) > 0 ? (count) : -(count)) / 2) / (count))

#define ar_pool_end_average_float(total, count) ((total) / (float)(count))

#define ar_pool_end_l2(total, count) sqrtf((total) / (float)(count))

/* p holds the count and the two bounds. */
AR_INLINE int32_t ar_average(const int32_t *p, int32_t sum) {
  const int32_t value = ar_pool_end_average(sum, p[0]);
  return AR_CLAMP(value, p[1], p[2]);
}

AR_INLINE void ar_pool_lanes(ar_cells cells, T_NUMBER *totals) {
  const T_VALUE *cell = cells.first;
  AR_UNROLL(N_LANES)
  for (int lane = 0; lane < N_LANES; lane++) totals[lane] = N_START;
  for (int32_t at = 0; cells.rows--; at += cells.row_gap) {
    for (int32_t left = cells.columns; left; left--, at += N_CHANNELS) {
      AR_UNROLL(N_LANES)
      for (int lane = 0; lane < N_LANES; lane++) {
        totals[lane] = F_COMBINE(totals[lane], cell[at + lane]);
      }
    }
  }
}

AR_INLINE void ar_pool_max_dsp(ar_cells cells, int32_t *totals) {
  uint32_t largest = 0x80808080u;
  for (int32_t at = 0; cells.rows--; at += cells.row_gap) {
    for (int32_t left = cells.columns; left; left--, at += N_CHANNELS) {
      largest = ar_max_bytes(largest, ar_load_word(cells.first + at));
    }
  }
  AR_UNROLL(4)
  for (int lane = 0; lane < 4; lane++) totals[lane] = (int8_t)(largest >> 8 * lane);
}

/* Runs `each` on every one of `cells`, at %[cell]. `after` finds the destination in %[totals]. */
#define AR_HELIUM_POOL(destination, before, each, after)                       \
  __asm__ volatile(before "1: dls lr, %[columns]\n"                            \
                   "2:" each "add %[cell], %[step]\n le lr, 2b\n"              \
                   "add %[cell], %[gap]\n subs %[rows], #1\n bne 1b\n" after   \
                   : [cell] "+&l"(cells.first), [rows] "+&r"(cells.rows)       \
                   : [columns] "r"(cells.columns), [gap] "r"(cells.row_gap),   \
                     [step] "r"(N_CHANNELS), [totals] "l"(destination)         \
                   : "lr", "q0", "q1", "q2", "cc", "memory")

#if AR_HAS_HELIUM
AR_INLINE void ar_pool_max_helium(ar_cells cells, int32_t *totals) {
  int8_t largest[16];
  AR_HELIUM_POOL(largest, "vmov.i8 q0, #128\n",
                 "vldrb.u8 q1, [%[cell]]\n vmax.s8 q0, q0, q1\n", "vstrb.8 q0, [%[totals]]\n");
  for (int lane = 0; lane < 16; lane++) totals[lane] = largest[lane];
}
#else
#define ar_pool_max_helium ar_pool_lanes
#endif

#if AR_HAS_HELIUM
AR_INLINE void ar_pool_average_helium(ar_cells cells, int32_t *totals) {
  int16_t sums[16];
  AR_HELIUM_POOL(sums, "vmov.i16 q0, #0\n vmov.i16 q1, #0\n",
                 "vldrb.s16 q2, [%[cell]]\n vadd.i16 q0, q0, q2\n"
                 "vldrb.s16 q2, [%[cell], #8]\n vadd.i16 q1, q1, q2\n",
                 "vstrh.16 q0, [%[totals]]\n vstrh.16 q1, [%[totals], #16]\n");
  for (int lane = 0; lane < 16; lane++) totals[lane] = sums[lane];
}
#else
#define ar_pool_average_helium ar_pool_lanes
#endif

AR_KERNEL void ar_pool(const ar_pool_parameters *p, const T_VALUE *input, T_VALUE *output) {
  const ar_window *w = &p->window;
  const int32_t image_size = w->input_y * w->input_x * N_CHANNELS;
  for (int32_t batch = 0; batch < w->batches; batch++, input += image_size) {
    for (int32_t y = 0; y < w->output_y; y++) {
      const int32_t top = y * w->stride_y - w->padding_y, first_y = AR_MAX(top, 0);
      const int32_t rows = AR_MIN(top + w->filter_y, w->input_y) - first_y;
      for (int32_t x = 0; x < w->output_x; x++, output += N_CHANNELS) {
        const int32_t left = x * w->stride_x - w->padding_x, first_x = AR_MAX(left, 0);
        const int32_t columns = AR_MIN(left + w->filter_x, w->input_x) - first_x;
        const int32_t row_gap = (w->input_x - columns) * N_CHANNELS;
        const T_VALUE *corner = input + (first_y * w->input_x + first_x) * N_CHANNELS;
        for (int32_t next = 0; next < N_CHANNELS; next += N_LANES) {
          /* A last group that would be short repeats some channels instead. */
          const int32_t channel = N_CHANNELS % N_LANES ? AR_MIN(next, N_CHANNELS - N_LANES) : next;
          const ar_cells cells = {corner + channel, rows, columns, row_gap};
          T_NUMBER totals[N_LANES];
          F_POOL_LANES(cells, totals);
          AR_UNROLL(4)
          for (int lane = 0; lane < N_LANES; lane++) {
            const T_NUMBER value = F_CONCLUDE(totals[lane], rows * columns);
            output[channel + lane] = (T_VALUE)F_CLAMP(value, p);
          }
        }
      }
    }
  }
}

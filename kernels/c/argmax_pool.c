/* Max pooling that also says where each maximum is. The first maximum wins a tie. */

typedef struct {
  ar_window window;
  int32_t index_steps[4]; /* by batch, row, column and channel */
  int32_t is_relative;    /* rows and columns count from the window's corner */
} ar_argmax_pool_parameters;

AR_KERNEL void ar_argmax_pool(const ar_argmax_pool_parameters *p, const T_VALUE *input,
                              T_VALUE *maxima, T_INDEX *indices) {
  const ar_window *w = &p->window;
  const int32_t *steps = p->index_steps;
  const int32_t channels = w->input_channels, row_size = w->input_x * channels;
  for (int32_t batch = 0; batch < w->batches; batch++, input += w->input_y * row_size) {
    for (int32_t row = 0; row < w->output_y; row++) {
      const int32_t top = row * w->stride_y - w->padding_y;
      const int32_t first_y = AR_MAX(top, 0), end_y = AR_MIN(top + w->filter_y, w->input_y);
      for (int32_t column = 0; column < w->output_x; column++) {
        const int32_t left = column * w->stride_x - w->padding_x;
        const int32_t first_x = AR_MAX(left, 0), end_x = AR_MIN(left + w->filter_x, w->input_x);
        for (int32_t channel = 0; channel < channels; channel++) {
          T_VALUE best = input[first_y * row_size + first_x * channels + channel];
          int32_t best_y = first_y, best_x = first_x;
          for (int32_t y = first_y; y < end_y; y++) {
            for (int32_t x = first_x; x < end_x; x++) {
              const T_VALUE value = input[y * row_size + x * channels + channel];
              if (value > best) best = value, best_y = y, best_x = x;
            }
          }
          *maxima++ = best;
          *indices++ = (T_INDEX)((best_y - top * p->is_relative) * steps[1] +
                                 (best_x - left * p->is_relative) * steps[2] + batch * steps[0] +
                                 channel * steps[3]);
        }
      }
    }
  }
}

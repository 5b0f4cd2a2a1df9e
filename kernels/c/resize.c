/* Resizing of NHWC images, from tables that have an entry for each output row and column. */

typedef struct {
  int32_t batches;
  int32_t image_size; /* of the input */
  int32_t output_y;
  int32_t output_x;
  int32_t channels;
  const int32_t *rows;    /* offsets into the input: one for nearest, two for bilinear */
  const int32_t *columns; /* likewise */
} ar_resize;

AR_KERNEL void ar_resize_nearest(const ar_resize *p, const T_UNIT *input, T_UNIT *output) {
  const int32_t channels = p->channels;
  for (int32_t batch = 0; batch < p->batches; batch++, input += p->image_size) {
    for (int32_t y = 0; y < p->output_y; y++) {
      for (int32_t x = 0; x < p->output_x; x++, output += channels) {
        ar_copy_run(input + p->rows[y] + p->columns[x], output, channels);
      }
    }
  }
}

/* The order of the operations is TFLM's, which matters to uint8. */
AR_INLINE float ar_blend_float(float top_left, float top_right, float bottom_left,
                               float bottom_right, float down, float across) {
  return top_left * (1 - down) * (1 - across) + bottom_left * down * (1 - across) +
         top_right * (1 - down) * across + bottom_right * down * across;
}

#define ar_blend_uint8(a, b, c, d, down, across) (ar_blend_float(a, b, c, d, down, across) + 0.5f)

/* The weights have 10 fractional bits. */
AR_INLINE int32_t ar_blend_fixed(int32_t top_left, int32_t top_right, int32_t bottom_left,
                                 int32_t bottom_right, int32_t down, int32_t across) {
  const int32_t top = top_left * 1024 + (top_right - top_left) * across;
  const int32_t bottom = bottom_left * 1024 + (bottom_right - bottom_left) * across;
  const T_SUM sum = (T_SUM)top * 1024 + (T_SUM)(bottom - top) * down;
  return (int32_t)((sum + (1 << 19) - (sum < 0)) >> 20);
}

AR_KERNEL void ar_resize_bilinear(const ar_resize *p, const T_WEIGHT *row_weights,
                                  const T_WEIGHT *column_weights, const T_VALUE *input,
                                  T_VALUE *output) {
  const int32_t channels = p->channels;
  for (int32_t batch = 0; batch < p->batches; batch++, input += p->image_size) {
    for (int32_t y = 0; y < p->output_y; y++) {
      const T_VALUE *top = input + p->rows[2 * y], *bottom = input + p->rows[2 * y + 1];
      for (int32_t x = 0; x < p->output_x; x++) {
        const int32_t left = p->columns[2 * x], right = p->columns[2 * x + 1];
        const T_WEIGHT down = row_weights[y], across = column_weights[x];
        for (int32_t c = 0; c < channels; c++) {
          *output++ = (T_VALUE)F_BLEND(top[left + c], top[right + c], bottom[left + c],
                                       bottom[right + c], down, across);
        }
      }
    }
  }
}

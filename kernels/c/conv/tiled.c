/* Convolution as tiles of N_PIXELS pixels by all channels.
 *
 * The window of each pixel is gathered into a patch of N_DEPTH values, in the form that F_DOT reads
 * fastest. Padding is gathered as the zero point, which the bias already allows for. */

AR_INLINE void ar_put_values(T_PATCH *patch, int32_t start, const T_INPUT *values, int32_t count) {
  for (int32_t k = 0; k < count; k++) patch[start + k] = values[k];
}

AR_INLINE void ar_put_unrolled(T_INPUT *patch, int32_t start, const T_INPUT *values,
                               int32_t count) {
  patch += start;
  for (; count; count -= N_UNROLL_VALUES, patch += N_UNROLL_VALUES, values += N_UNROLL_VALUES) {
    AR_UNROLL(N_UNROLL_VALUES)
    for (int k = 0; k < N_UNROLL_VALUES; k++) patch[k] = values[k];
  }
}

/* A short run of known length becomes a few loads and stores. */
AR_INLINE void ar_put_bytes(T_INPUT *patch, int32_t start, const T_INPUT *values, int32_t count) {
  memcpy(patch + start, values, (size_t)count * sizeof *values);
}

/* A run is as many taps of one filter row as lie side by side in the input. */
AR_INLINE void ar_gather_patch(T_GATHERED *patch, const T_INPUT *image, int32_t rows, int32_t top,
                               int32_t left, const T_INPUT *padding) {
  enum { RUN = N_RUN_TAPS * N_INPUT_CHANNELS, RUNS = N_FILTER_X / N_RUN_TAPS };
  const int is_inside = top >= 0 && top + (N_FILTER_Y - 1) * N_DILATION_Y < rows && left >= 0 &&
                        left + (N_FILTER_X - 1) * N_DILATION_X < N_INPUT_X;
  if (!N_IS_PADDED || is_inside) {
    const T_INPUT *corner = image + (top * N_INPUT_X + left) * N_INPUT_CHANNELS;
    AR_UNROLL(N_UNROLL_RUNS)
    for (int32_t run = 0; run < N_FILTER_Y * RUNS; run++) {
      const int32_t pixel = run / RUNS * N_DILATION_Y * N_INPUT_X + run % RUNS * N_DILATION_X;
      F_PUT(patch, run * RUN, corner + pixel * N_INPUT_CHANNELS, RUN);
    }
    return;
  }
  for (int32_t run = 0; run < N_FILTER_Y * RUNS; run++) {
    const int32_t y = top + run / RUNS * N_DILATION_Y, x = left + run % RUNS * N_DILATION_X;
    const int32_t first = AR_MAX(0, -x), end = AR_MIN(N_RUN_TAPS, N_INPUT_X - x);
    const int32_t taps = (uint32_t)y < (uint32_t)rows ? end - first : 0;
    const int32_t start = (y * N_INPUT_X + x + first) * N_INPUT_CHANNELS;
    F_PUT(patch, run * RUN, taps == N_RUN_TAPS ? image + start : padding, RUN);
    if (N_RUN_TAPS > 1 && taps > 0 && taps != N_RUN_TAPS) {
      F_PUT_SOME(patch, run * RUN + first * N_INPUT_CHANNELS, image + start,
                 taps * N_INPUT_CHANNELS);
    }
  }
}

/* Element by element, since a library call would cost more than these few. */
AR_INLINE void ar_put_few(T_GATHERED *patch, int32_t start, const T_INPUT *values, int32_t count) {
  volatile T_GATHERED *next = patch + start;
  do *next++ = *values++; while (--count);
}

#define ar_keep_patch(patch, gathered) ((void)(patch), (void)(gathered))

#define ar_row_index(k) (k)

AR_INLINE T_SUM ar_row_total(const T_PATCH *patch) {
  T_SUM total = 0;
  for (int32_t round = 0; round < N_DEPTH; round += N_UNROLL_TOTAL) {
    AR_UNROLL(N_UNROLL_TOTAL)
    for (int k = 0; k < N_UNROLL_TOTAL; k++) total += (T_SUM)patch[round + k];
  }
  return total;
}

AR_INLINE void ar_finish_tile(const ar_layer *layer, const T_SUM *sums, const T_SUM *starts,
                              T_OUTPUT *output, int32_t first, int32_t count) {
  const ar_layer own = *layer; /* a copy, which stores to the output cannot alias */
  const ar_scale shared = ar_scale_at(own.scales, 0);
  for (int32_t channel = 0; channel < count; channel++) {
    const ar_scale scale = N_SCALE_STEP ? ar_scale_at(own.scales, first + channel) : shared;
    const T_BIAS bias = N_HAS_BIAS ? own.bias[first + channel] : 0;
    AR_UNROLL(N_PIXELS)
    for (int pixel = 0; pixel < N_PIXELS; pixel++) {
      T_SUM sum = sums[pixel * N_CHUNK + channel];
      if (N_WEIGHT_OFFSET != 0) sum += starts[pixel];
      output[pixel * N_CHANNELS + first + channel] = ar_finish(&own, sum, bias, scale);
    }
  }
}

/* Sums N_CHUNK channels at a time, in groups of N_LANES. Weights may be stored N_WEIGHT_OFFSET too
 * high, which is made good once for each pixel. */
AR_KERNEL void ar_tile(const T_PATCH *patches, const ar_layer *layer, T_SUM *sums,
                       T_OUTPUT *output) {
  T_SUM starts[N_PIXELS];
  for (int pixel = 0; pixel < N_PIXELS; pixel++) {
    const T_SUM total = N_WEIGHT_OFFSET != 0 ? F_PATCH_TOTAL(patches + pixel * N_PATCH_STEP) : 0;
    starts[pixel] = total * (T_SUM)-(N_WEIGHT_OFFSET);
  }
  const T_WEIGHT *weights = layer->weights;
  for (int32_t first = 0; first < N_CHANNELS; first += N_CHUNK) {
    const int32_t count = N_CHANNELS % N_CHUNK ? AR_MIN(N_CHUNK, N_CHANNELS - first) : N_CHUNK;
    const int32_t groups = (count + N_LANES - 1) / N_LANES;
    F_DOT(patches, weights, sums, groups);
    F_FINISH_TILE(layer, sums, starts, output, first, count);
    weights += groups * N_GROUP_STEP;
  }
}

/* The scratch holds the patches, then the sums, a patch on its way in, and a last partial tile. */
AR_KERNEL void ar_conv(const ar_layer *layer, const T_INPUT *input, T_OUTPUT *output,
                       const ar_rows *rows, uint8_t *scratch) {
  T_PATCH *const patches = (T_PATCH *)scratch;
  T_SUM *const sums = (T_SUM *)(scratch + N_SUMS_AT);
  const ar_rows extent = *rows;
  int32_t filled = 0;
  for (int32_t batch = 0; batch < extent.batches; batch++) {
    for (int32_t y = 0; y < extent.output; y++) {
      for (int32_t x = 0; x < N_OUTPUT_X; x++) {
        T_PATCH *patch = patches + filled * N_PATCH_STEP;
        T_GATHERED *gathered =
            N_STAGE_AT ? (T_GATHERED *)(scratch + N_STAGE_AT) : (T_GATHERED *)patch;
        ar_gather_patch(gathered, input, extent.input, y * N_STRIDE_Y - extent.padding,
                        x * N_STRIDE_X - N_PADDING_X, layer->padding);
        F_UNSTAGE(patch, gathered);
        if (++filled == N_PIXELS) {
          F_TILE(patches, layer, sums, output);
          output += N_PIXELS * N_CHANNELS;
          filled = 0;
        }
      }
    }
    input += extent.input * N_INPUT_X * N_INPUT_CHANNELS;
  }
  if (N_PIXELS > 1 && filled) {
    T_OUTPUT *tile = (T_OUTPUT *)(scratch + N_TILE_AT);
    F_TILE(patches, layer, sums, tile);
    memcpy(output, tile, (size_t)filled * N_CHANNELS * sizeof *output);
  }
}

/* For a 1x1 window over whole tiles, when the input already has the form of patches. */
AR_KERNEL void ar_conv_direct(const ar_layer *layer, const T_INPUT *input, T_OUTPUT *output,
                              int32_t tiles, uint8_t *scratch) {
  for (; tiles; tiles--, input += N_PIXELS * N_DEPTH, output += N_PIXELS * N_CHANNELS) {
    F_TILE(input, layer, (T_SUM *)scratch, output);
  }
}

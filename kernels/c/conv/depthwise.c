/* Depthwise convolution, N_LANES channels at a time.
 *
 * A band of those channels is copied to a plane in the scratch that has the padding around it, so
 * the loops over taps have no border to test. A channel's outputs land only on inputs of its own
 * that are already in the plane, which lets the output take the input's place. */

AR_INLINE void ar_fill_plane(T_PLANE *cells, int32_t count, T_PLANE value) {
  for (int32_t i = 0; i < count; i++) cells[i] = value;
}

AR_INLINE void ar_copy_cells(T_PLANE *cells, const T_INPUT *values, int count) {
  AR_UNROLL(N_UNROLL_ROW)
  for (int x = 0; x < count; x++) {
    T_PLANE pixel[N_LANES];
    for (int lane = 0; lane < N_LANES; lane++) {
      pixel[lane] = (T_PLANE)(values[x * N_INPUT_CHANNELS + lane] + N_PLANE_OFFSET);
    }
    for (int lane = 0; lane < N_LANES; lane++) cells[x * N_LANES + lane] = pixel[lane];
  }
}

AR_INLINE void ar_copy_row(T_PLANE *cells, const T_INPUT *values) {
  int32_t x = 0;
  for (; x + N_UNROLL_ROW <= N_USED_X; x += N_UNROLL_ROW) {
    ar_copy_cells(cells + x * N_LANES, values + x * N_INPUT_CHANNELS, N_UNROLL_ROW);
  }
  ar_copy_cells(cells + x * N_LANES, values + x * N_INPUT_CHANNELS, N_USED_X % N_UNROLL_ROW);
}

AR_INLINE int32_t ar_cell_of_tap(int32_t tap) {
  return tap / N_FILTER_X * N_DILATION_Y * N_PLANE_X + tap % N_FILTER_X * N_DILATION_X;
}

/* `rows` rows of outputs from the top of the plane, in plain C. `filter` numbers the weights. */
AR_INLINE void ar_filter_plane(const T_PLANE *plane, const ar_layer *layer, int32_t filter,
                               T_OUTPUT *output, int32_t rows) {
  enum { TAPS = N_FILTER_Y * N_FILTER_X };
  /* Copies, which stores to the output cannot alias and which so may stay in registers. */
  const ar_layer own = *layer;
  const T_WEIGHT *weights = own.weights + filter * TAPS;
  T_NUMBER held[N_HELD_TAPS + 1];
  AR_UNROLL(N_UNROLL_TAPS)
  for (int tap = 0; tap < N_HELD_TAPS; tap++) held[tap] = (T_NUMBER)weights[tap];
  const ar_scale first_scale = ar_scale_at(own.scales, filter);
  const T_BIAS first_bias = own.bias[filter];

  for (; rows; rows--, plane += N_STRIDE_Y * N_PLANE_X * N_CELL_STEP) {
    const T_PLANE *corner = plane;
    for (int32_t x = 0; x < N_OUTPUT_X; x++, corner += N_STRIDE_X * N_CELL_STEP) {
      T_OUTPUT pixel[N_LANES];
      AR_UNROLL(1)
      for (int lane = 0; lane < N_LANES; lane++) {
        T_SUM sum = 0;
        AR_UNROLL(N_UNROLL_TAPS)
        for (int32_t tap = 0; tap < TAPS; tap++) {
          const T_NUMBER weight = N_HELD_TAPS ? held[tap] : (T_NUMBER)weights[tap * N_LANES + lane];
          sum += (T_SUM)(corner[ar_cell_of_tap(tap) * N_CELL_STEP + lane] * weight);
        }
        pixel[lane] = N_LANES == 1 ? ar_finish(&own, sum, first_bias, first_scale)
                                   : ar_finish(&own, sum, own.bias[filter + lane],
                                               ar_scale_at(own.scales, filter + lane));
      }
      for (int lane = 0; lane < N_LANES; lane++) output[lane] = pixel[lane];
      output += N_CHANNELS;
    }
  }
}

AR_KERNEL void ar_depthwise(const ar_layer *layer, const T_INPUT *input, T_OUTPUT *output,
                            const ar_rows *rows, T_PLANE *scratch) {
  enum { ROW = N_PLANE_X * N_LANES, REACH = (N_FILTER_Y - 1) * N_DILATION_Y + 1 };
  enum { INPUT_ROW = N_INPUT_X * N_INPUT_CHANNELS, OUTPUT_ROW = N_OUTPUT_X * N_CHANNELS };
  const ar_rows extent = *rows;
  const T_PLANE zero = (T_PLANE)(*layer->padding + N_PLANE_OFFSET);
  const int32_t first_rows = (AR_MIN(extent.output, N_BAND_ROWS) - 1) * N_STRIDE_Y + REACH;
  if (N_IS_PADDED) ar_fill_plane(scratch, first_rows * ROW, zero);

  for (int32_t batch = 0; batch < extent.batches; batch++) {
    for (int32_t filter = 0; filter < N_CHANNELS; filter += N_LANES) {
      /* A last group that would be short repeats some channels instead. */
      const int32_t channel = N_CHANNELS % N_LANES ? AR_MIN(filter, N_CHANNELS - N_LANES) : filter;
      const T_INPUT *image = input + channel / (N_CHANNELS / N_INPUT_CHANNELS);
      T_PLANE *const inside = scratch + N_PADDING_X * N_LANES;
      if (N_IS_ONE_BAND) { /* then the rows of padding are never disturbed */
        T_PLANE *cells = inside + extent.padding * ROW;
        for (int32_t left = AR_MIN(extent.input, first_rows - extent.padding); left > 0; left--) {
          F_COPY_ROW(cells, image);
          cells += ROW, image += INPUT_ROW;
        }
        F_FILTER_PLANE(scratch, layer, filter, output + channel, extent.output);
        continue;
      }
      for (int32_t y = 0, kept = 0; y < extent.output; y += N_BAND_ROWS) {
        const int32_t band = AR_MIN(N_BAND_ROWS, extent.output - y);
        for (int32_t row = kept; row < (band - 1) * N_STRIDE_Y + REACH; row++) {
          const int32_t source = y * N_STRIDE_Y - extent.padding + row;
          if ((uint32_t)source < (uint32_t)extent.input) {
            F_COPY_ROW(inside + row * ROW, image + source * INPUT_ROW);
          } else {
            ar_fill_plane(scratch + row * ROW, ROW, zero);
          }
        }
        F_FILTER_PLANE(scratch, layer, filter, output + y * OUTPUT_ROW + channel, band);
        if (y + N_BAND_ROWS < extent.output && REACH > N_STRIDE_Y) {
          kept = REACH - N_STRIDE_Y;
          /* The band is at least as tall as what is kept, so these do not overlap. */
          memcpy(scratch, scratch + N_BAND_ROWS * N_STRIDE_Y * ROW,
                 (size_t)kept * ROW * sizeof zero);
        }
      }
    }
    input += extent.input * INPUT_ROW, output += extent.output * OUTPUT_ROW;
  }
}

/* Without padding, and where each input is used about once, a plane would not repay its copy. */
AR_KERNEL void ar_depthwise_direct(const ar_layer *layer, const T_INPUT *input, T_OUTPUT *output,
                                   const ar_rows *rows) {
  const ar_rows extent = *rows;
  for (int32_t batch = 0; batch < extent.batches; batch++) {
    for (int32_t channel = 0; channel < N_CHANNELS; channel += N_LANES) {
      F_FILTER_PLANE(input + channel / (N_CHANNELS / N_INPUT_CHANNELS), layer, channel,
                     output + channel, N_IS_ONE_ROW ? 1 : extent.output);
    }
    input += extent.input * N_INPUT_X * N_INPUT_CHANNELS;
    output += extent.output * N_OUTPUT_X * N_CHANNELS;
  }
}

/* For plain.c: the products of one pixel's N_DEPTH values with `lanes` filters, whose weights for
 * that pixel start at index `tap`. Integer sums are unsigned, to wrap. */

typedef struct {
  T_SUM lane[N_LANES];
  T_SUM inputs; /* their total, by which the weights' zero point is taken off in one step */
} ar_running_sums;

AR_INLINE void ar_sum_values(ar_running_sums *sums, const T_INPUT *pixel, T_NUMBER zero_point,
                             const T_WEIGHT *weights, int32_t tap, int lanes, int32_t first) {
  AR_UNROLL(N_UNROLL_DEPTH)
  for (int32_t k = first; k < N_DEPTH; k++) {
    const T_NUMBER value = N_IS_FLOAT ? pixel[k] : pixel[k] - zero_point;
    sums->inputs += (T_SUM)value;
    AR_UNROLL(N_LANES)
    for (int lane = 0; lane < lanes; lane++) {
      const T_NUMBER weight = F_WEIGHT(weights, tap + k * N_DEPTH_STEP + lane * N_FILTER_STEP);
      sums->lane[lane] = F_MULTIPLY_ADD(value, weight, sums->lane[lane]);
    }
  }
}

#define ar_sum_tap(sums, pixel, zero_point, weights, tap, lanes) \
  ar_sum_values(sums, pixel, zero_point, weights, tap, lanes, 0)

/* These two need int8 weights that lie side by side. */
AR_INLINE void ar_sum_tap_dsp(ar_running_sums *sums, const int8_t *pixel, int32_t zero_point,
                              const int8_t *weights, int32_t tap, int lanes) {
  const uint32_t zero_points = (uint16_t)zero_point * 0x00010001u;
  for (int32_t k = 0; k < N_DEPTH / 4 * 4; k += 4) {
    const uint32_t values = ar_load_word(pixel + k);
    const uint32_t even = ar_subtract_halves(ar_even_bytes(values), zero_points);
    const uint32_t odd = ar_subtract_halves(ar_odd_bytes(values), zero_points);
    sums->inputs = ar_dual_multiply_add(even, 0x00010001, sums->inputs);
    sums->inputs = ar_dual_multiply_add(odd, 0x00010001, sums->inputs);
    AR_UNROLL(N_LANES)
    for (int lane = 0; lane < lanes; lane++) {
      const uint32_t four = ar_load_word(weights + tap + k + lane * N_FILTER_STEP);
      sums->lane[lane] = ar_dual_multiply_add(even, ar_even_bytes(four), sums->lane[lane]);
      sums->lane[lane] = ar_dual_multiply_add(odd, ar_odd_bytes(four), sums->lane[lane]);
    }
  }
  ar_sum_values(sums, pixel, zero_point, weights, tap, lanes, N_DEPTH / 4 * 4);
}

/* Bytes have no room to take off the input's zero point, so that is done by the weights' total. */
AR_INLINE void ar_sum_tap_helium(ar_running_sums *sums, const int8_t *pixel, int32_t zero_point,
                                 const int8_t *weights, int32_t tap, int lanes) {
#if AR_HAS_HELIUM
  AR_UNROLL(N_LANES)
  for (int lane = 0; lane < lanes; lane++) {
    const int8_t *next_value = pixel, *next_weight = weights + tap + lane * N_FILTER_STEP;
    uint32_t of_values = (uint32_t)zero_point * (uint32_t)-N_DEPTH, of_weights = 0;
    __asm__("dlstp.8 lr, %[depth]\n"
            "1:\n"
            "vldrb.8 q0, [%[value]], #16\n"
            "vldrb.8 q1, [%[weight]], #16\n"
            "vmladava.s8 %[sum], q0, q1\n"
            "vaddva.s8 %[of_weights], q1\n"
            ".if N_HAS_WEIGHT_OFFSET\n vaddva.s8 %[of_values], q0\n .endif\n"
            "letp lr, 1b\n"
            : [value] "+&r"(next_value), [weight] "+&r"(next_weight),
              [sum] "+&Te"(sums->lane[lane]), [of_values] "+&Te"(of_values),
              [of_weights] "+&Te"(of_weights)
            : [depth] "r"(N_DEPTH)
            : "lr", "q0", "q1", "cc", "memory");
    sums->lane[lane] -= of_weights * (uint32_t)zero_point;
    if (lane == 0) sums->inputs += of_values;
  }
#else
  ar_sum_tap(sums, pixel, zero_point, weights, tap, lanes);
#endif
}

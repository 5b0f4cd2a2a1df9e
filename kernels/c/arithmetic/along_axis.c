/* Searches and running sums along the middle axis of [outer, depth, inner]. */

AR_KERNEL void ar_arg_extreme(const T_INPUT *input, T_OUTPUT *output, int32_t outer, int32_t depth,
                              int32_t inner) {
  for (; outer > 0; outer--, input += depth * inner) {
    for (int32_t column = 0; column < inner; column++) {
      int32_t best = 0;
      for (int32_t i = 1; i < depth; i++) {
        if (F_RELATION(0, input[i * inner + column], input[best * inner + column])) best = i;
      }
      *output++ = best;
    }
  }
}

AR_INLINE int ar_ranks_before(T_INPUT a, T_INPUT b) {
  return a > b || (isnan((float)b) && !isnan((float)a));
}

/* An insertion sort that forgets whatever falls beyond place k. */
AR_KERNEL void ar_top_k(const T_INPUT *input, T_INPUT *values, T_INDEX *indices, int32_t outer,
                        int32_t depth, int32_t k) {
  for (; outer > 0; outer--, input += depth, values += k, indices += k) {
    for (int32_t i = 0; i < depth; i++) {
      if (i >= k && !ar_ranks_before(input[i], values[k - 1])) continue;
      int32_t place = AR_MIN(i, k - 1);
      for (; place > 0 && ar_ranks_before(input[i], values[place - 1]); place--) {
        values[place] = values[place - 1];
        indices[place] = indices[place - 1];
      }
      values[place] = input[i];
      indices[place] = (T_INDEX)i;
    }
  }
}

AR_KERNEL void ar_running_sum(const T_INPUT *input, T_INPUT *output, int32_t outer, int32_t depth,
                              int32_t inner, T_A zero_point, const T_PARAMETERS *p) {
  (void)p;
  for (; outer > 0; outer--, input += depth * inner, output += depth * inner) {
    for (int32_t column = 0; column < inner; column++) {
      T_A total = 0;
      for (int32_t i = 0; i < depth; i++) {
        const int32_t at = (N_IS_REVERSED ? depth - 1 - i : i) * inner + column;
        const T_A before = total;
        total = ar_plus(p, total, input[at] - zero_point);
        output[at] = (T_INPUT)F_FINISH(p, N_IS_EXCLUSIVE ? before : total);
      }
    }
  }
}

/* The parts of an LSTM and an SVDF that are not matrix products.
 *
 * An LSTM's products are [batches][4][units], with gates ordered input, forget, cell, output. */

typedef struct {
  float limit;
} ar_lstm_cell_float_parameters;

AR_KERNEL void ar_lstm_cell_float(const ar_lstm_cell_float_parameters *p, const float *of_input,
                                  const float *of_hidden, float *cell, float *hidden,
                                  int32_t batches, int32_t units) {
  for (; batches > 0; batches--, of_input += 4 * units, of_hidden += 4 * units) {
    for (int32_t unit = 0; unit < units; unit++) {
      float gates[4];
      for (int32_t gate = 0; gate < 4; gate++) {
        const float sum = of_input[gate * units + unit] + of_hidden[gate * units + unit];
        gates[gate] = gate == 2 ? ar_float_tanh(NULL, sum) : ar_float_logistic(NULL, sum);
      }
      const float total = gates[1] * *cell + gates[0] * gates[2];
      const float limited = *cell++ = AR_CLAMP(total, -p->limit, p->limit);
      *hidden++ = gates[3] * ar_float_tanh(NULL, limited);
    }
  }
}

typedef struct {
  int32_t limit;
  ar_output_scaling kept;
  ar_output_scaling admitted;
  ar_output_scaling emitted;
  ar_sigmoid16_parameters cell_tanh;
} ar_lstm_cell_parameters;

AR_KERNEL void ar_lstm_cell(const ar_lstm_cell_parameters *p, const int16_t *of_input,
                            const int16_t *of_hidden, int16_t *cell, T_OUTPUT *hidden,
                            int32_t batches, int32_t units) {
  const ar_sigmoid16_parameters from_q12 = {p->cell_tanh.table, 3, 0};
  const int32_t low = -p->limit, high = AR_MIN(p->limit, INT16_MAX);
  for (; batches > 0; batches--, of_input += 4 * units, of_hidden += 4 * units) {
    for (int32_t unit = 0; unit < units; unit++) {
      int32_t gates[4];
      for (int32_t gate = 0; gate < 4; gate++) {
        const int32_t wide = of_input[gate * units + unit] + of_hidden[gate * units + unit];
        const int32_t sum = AR_CLAMP(wide, INT16_MIN, INT16_MAX);
        gates[gate] = gate == 2 ? ar_tanh16(&from_q12, sum) : ar_logistic16(&from_q12, sum);
      }
      const int32_t total = ar_scale_output(&p->kept, gates[1] * *cell) +
                            ar_scale_output(&p->admitted, gates[0] * gates[2]);
      const int32_t limited = *cell++ = (int16_t)AR_CLAMP(total, low, high);
      const int32_t squashed = ar_tanh16(&p->cell_tanh, limited);
      *hidden++ = (T_OUTPUT)ar_scale_output(&p->emitted, gates[3] * squashed);
    }
  }
}

typedef struct {
  float zero_point;
  float weight_scale;
  ar_bounds clamp;
} ar_time_filter_float;

AR_INLINE float ar_finish_time_filter_float(const ar_time_filter_float *p, float sum, float bias) {
  const float value = sum * p->weight_scale + bias;
  return AR_CLAMP(value, p->clamp.low, p->clamp.high);
}

typedef struct {
  int32_t zero_point;
  ar_output_scaling output;
} ar_time_filter_integer;

#define ar_finish_time_filter_integer(p, sum, bias) \
  ar_scale_output(&(p)->output, (int32_t)((sum) + (uint32_t)(bias)))

/* Shifts each row of `length` values and weighs it in one pass. Integer sums wrap. */
AR_KERNEL void ar_time_filter(const T_PARAMETERS *p, const T_STATE *features,
                              const T_WEIGHT *weights, const T_BIAS *bias, T_STATE *history,
                              T_OUTPUT *output, int32_t batches, int32_t units, int32_t rank,
                              int32_t length) {
  const T_STATE zero_point = (T_STATE)p->zero_point;
  for (; batches > 0; batches--) {
    const T_WEIGHT *weight = weights;
    for (int32_t unit = 0; unit < units; unit++) {
      T_SUM sum = 0;
      for (int32_t row = 0; row < rank; row++) {
        for (const T_STATE *newest = history + length - 1; history < newest; history++) {
          history[0] = history[1];
          sum += (T_SUM)(history[0] - zero_point) * (T_SUM)*weight++;
        }
        *history = (T_STATE)(*features++ + zero_point);
        sum += (T_SUM)(*history++ - zero_point) * (T_SUM)*weight++;
      }
      *output++ = (T_OUTPUT)F_FINISH(p, sum, bias[unit]);
    }
  }
}

AR_KERNEL void ar_schedule(int32_t *count, uint8_t *flag, int32_t wait, int32_t period) {
  *flag = *count == wait;
  *count += *flag ? 1 - period : 1;
}

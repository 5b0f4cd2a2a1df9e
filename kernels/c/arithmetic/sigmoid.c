/* The logistic function and tanh, for floats and for int16. */

#define ar_float_logistic(p, x) (1.0f / (1.0f + expf(-(x))))

#define ar_float_tanh(p, x) tanhf(x)

/* input * multiplier / 2^shift is in units of 1 / (3 * 4096). */
typedef struct {
  const uint16_t *table;
  int32_t multiplier;
  int32_t shift;
} ar_sigmoid16_parameters;

AR_INLINE int32_t ar_sigmoid16_argument(const ar_sigmoid16_parameters *p, int32_t x) {
  return (x * p->multiplier + (int32_t)(1u << p->shift >> 1)) >> p->shift;
}

/* The table at the magnitude of `argument`, with `bits` more bits, or `limit` beyond its end. */
AR_INLINE int32_t ar_sigmoid16_upper(const uint16_t *table, int32_t argument, int32_t bits,
                                     int32_t limit) {
  const int32_t magnitude = argument < 0 ? -argument : argument;
  const int32_t index = magnitude >> bits, fraction = magnitude & ((1 << bits) - 1);
  if (index >= 255) return limit;
  const int32_t left = table[index];
  return (left << bits) + fraction * (table[index + 1] - left);
}

AR_INLINE int32_t ar_logistic16(const ar_sigmoid16_parameters *p, int32_t x) {
  const int32_t argument = ar_sigmoid16_argument(p, x);
  const int32_t upper = ar_sigmoid16_upper(p->table, argument, 9, 0x7FFF << 10);
  return ((argument < 0 ? (1 << 25) - 1 - upper : upper) + (1 << 9)) >> 10;
}

AR_INLINE int32_t ar_tanh16(const ar_sigmoid16_parameters *p, int32_t x) {
  const int32_t argument = ar_sigmoid16_argument(p, x);
  const int32_t upper = ar_sigmoid16_upper(p->table, argument, 8, 0xFFFF << 8);
  return ((argument < 0 ? (1 << 23) - 1 - upper : upper - (1 << 23)) + (1 << 7)) >> 8;
}

/* Any function of an int16, along straight lines between 513 entries. */
AR_INLINE int16_t ar_interpolate16(const int16_t *table, int32_t x) {
  const int16_t *left = table + 256 + (x >> 7);
  const int32_t slope = (int16_t)(left[1] - left[0]);
  return (int16_t)(left[0] + ((slope * (x & 127) + 64) >> 7));
}

/* Turns a sum of products into an output. finishing.py chooses the form and proves it exact. */

typedef struct {
  const T_WEIGHT *weights;
  const T_BIAS *bias;
  const T_NUMBER *scales;
  const T_INPUT *padding; /* a run of the input's zero point */
  T_NUMBER low;
  T_NUMBER high;
} ar_layer;

typedef struct {
  T_NUMBER factor;
  T_NUMBER shift;
  T_NUMBER addend;
} ar_scale;

AR_INLINE ar_scale ar_scale_at(const T_NUMBER *scales, int32_t channel) {
  const T_NUMBER *at = scales + channel * N_SCALE_STEP;
  const ar_scale scale = {at[0], at[N_FIELD_STEP], at[2 * N_FIELD_STEP]};
  return scale;
}

/* For when no negative value survives the clamp. Both roundings are then floors, which merge into
 * one, and their constants are already in the bias and the addend. */
AR_INLINE int32_t ar_finish_ties_up(uint32_t sum, int32_t bias, ar_scale scale) {
  const int32_t high = ar_multiply_high((int32_t)(sum + (uint32_t)bias), scale.factor);
  return ar_wrapping_add(high, scale.addend) >> scale.shift;
}

/* The addend holds the half and the zero point. A negative sum takes one less, so ties go down. */
AR_INLINE int32_t ar_finish_ties_away(uint32_t sum, int32_t bias, ar_scale scale) {
  const int32_t total = (int32_t)(sum + (uint32_t)bias);
  const int32_t high = ar_doubling_high_multiply(total, scale.factor);
  return (high + scale.addend + (total >> 31)) >> scale.shift;
}

AR_INLINE int32_t ar_finish_any(uint32_t sum, int32_t bias, ar_scale scale) {
  const ar_multiplier multiplier = {scale.factor, scale.shift};
  return ar_wrapping_add(ar_rescale((int32_t)(sum + (uint32_t)bias), multiplier), scale.addend);
}

/* The products are known to sum within 32 bits; only the bias needs more. */
AR_INLINE int32_t ar_finish_wide(uint32_t sum, int64_t bias, ar_scale scale) {
  const ar_multiplier multiplier = {scale.factor, scale.shift};
  const int64_t total = (int64_t)((uint64_t)(int32_t)sum + (uint64_t)bias);
  return ar_wrapping_add(ar_rescale_wide(total, multiplier), scale.addend);
}

#define ar_finish_float(sum, bias, scale) ((void)(scale), (sum) + (bias))

#define ar_finish_hybrid(sum, bias, scale) ((sum) * (scale).factor + (bias))

/* Integer bounds are literals, which lets the compiler use a saturating instruction. */
#define ar_clamp_literal(value, layer) AR_CLAMP(value, N_LOW, N_HIGH)

#define ar_clamp_stored(value, layer) AR_CLAMP(value, (layer)->low, (layer)->high)

AR_INLINE T_OUTPUT ar_finish(const ar_layer *layer, T_SUM sum, T_BIAS bias, ar_scale scale) {
  const T_NUMBER value = F_FINISH(sum, bias, scale);
  (void)layer;
  return (T_OUTPUT)F_CLAMP(value, layer);
}

/* The two short forms in Thumb-2, for a full int8 clamp. `spare` is overwritten. */
#define AR_ASM_TIES_UP(sum, factor, shift, addend, spare) \
  "smmla " sum ", " sum ", " factor ", " addend "\n"      \
  "asr " sum ", " sum ", " shift "\n"                     \
  "ssat " sum ", #8, " sum "\n"

#define AR_ASM_TIES_AWAY(sum, factor, shift, addend, spare) \
  "lsl " spare ", " sum ", #1\n"                            \
  "smmlar " spare ", " spare ", " factor ", " addend "\n"   \
  "add " sum ", " spare ", " sum ", asr #31\n"              \
  "asr " sum ", " sum ", " shift "\n"                       \
  "ssat " sum ", #8, " sum "\n"

/* Rescales the four sums in `sums` by the factors in q2 and the (negative) shifts in q3. VRSHL
 * rounds ties up, so negative values are first lowered by one where that can show. Uses q7. */
#define AR_HELIUM_RESCALE(sums)            \
  "vqrdmulh.s32 " sums ", " sums ", q2\n"  \
  ".if N_TIES_SHOW\n"                      \
  "vand q7, " sums ", q3\n"                \
  "vshr.s32 q7, q7, #31\n"                 \
  "vqadd.s32 " sums ", " sums ", q7\n"     \
  ".endif\n"                               \
  "vrshl.s32 " sums ", " sums ", q3\n"

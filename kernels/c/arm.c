/* Arm instructions that C cannot name. Each has a plain twin, so that the code of every target
 * also builds on a host. Whole loops are naked functions, because only those get all 14 registers
 * at every optimisation level. */

#if defined(__GNUC__) && defined(__thumb__) && !defined(__ARM_BIG_ENDIAN)
#define AR_HAS_THUMB 1
#else
#define AR_HAS_THUMB 0
#endif

#if AR_HAS_THUMB && defined(__thumb2__) && defined(__ARM_FEATURE_DSP)
#define AR_HAS_DSP 1
#else
#define AR_HAS_DSP 0
#endif

#if AR_HAS_THUMB && defined(__ARM_FEATURE_MVE)
#define AR_HAS_HELIUM 1
#else
#define AR_HAS_HELIUM 0
#endif

#define AR_NAKED AR_KERNEL __attribute__((naked))

#define AR_UNUSED __attribute__((unused))

AR_INLINE uint32_t ar_load_word(const void *address) {
  uint32_t word;
  memcpy(&word, address, sizeof word);
  return word;
}

/* Bytes 0 and 2, or 1 and 3, as two signed half-words. */
#if AR_HAS_DSP
AR_INLINE uint32_t ar_even_bytes(uint32_t word) {
  __asm__("sxtb16 %0, %1" : "=r"(word) : "r"(word));
  return word;
}
AR_INLINE uint32_t ar_odd_bytes(uint32_t word) {
  __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
  return word;
}
#else
AR_INLINE uint32_t ar_even_bytes(uint32_t word) {
  return (uint16_t)(int8_t)word | (uint32_t)(int8_t)(word >> 16) << 16;
}
AR_INLINE uint32_t ar_odd_bytes(uint32_t word) { return ar_even_bytes(word >> 8); }
#endif

/* sum + a.low * b.low + a.high * b.high, over signed half-words. */
AR_INLINE uint32_t ar_dual_multiply_add(uint32_t a, uint32_t b, uint32_t sum) {
#if AR_HAS_DSP
  __asm__("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
  return sum;
#else
  return sum + (uint32_t)((int16_t)a * (int16_t)b) +
         (uint32_t)((int16_t)(a >> 16) * (int16_t)(b >> 16));
#endif
}

AR_INLINE uint32_t ar_subtract_halves(uint32_t a, uint32_t b) {
#if AR_HAS_DSP
  __asm__("ssub16 %0, %1, %2" : "=r"(a) : "r"(a), "r"(b) : "cc");
  return a;
#else
  return (uint16_t)(a - b) | ((a >> 16) - (b >> 16)) << 16;
#endif
}

/* The larger of each pair of signed bytes. */
AR_INLINE uint32_t ar_max_bytes(uint32_t a, uint32_t b) {
  uint32_t larger = 0;
#if AR_HAS_DSP
  __asm__("ssub8 %0, %1, %2\n sel %0, %1, %2" : "=&r"(larger) : "r"(a), "r"(b) : "cc");
#else
  for (int shift = 0; shift < 32; shift += 8) {
    larger |= ((int8_t)(a >> shift) > (int8_t)(b >> shift) ? a : b) & 0xFFu << shift;
  }
#endif
  return larger;
}

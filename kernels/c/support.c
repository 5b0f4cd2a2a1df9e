/* What the C files need from the compiler.
 *
 * No file here is compiled as it stands. The generator copies only the definitions that a model
 * uses, and finds them by three rules: every name starts with ar_ or AR_; definitions are
 * separated by a blank line; and T_TYPE, F_FUNCTION and N_NUMBER are placeholders, so that a
 * definition which depends on one is copied once for each distinct value. */

/* An entry point. Kernels see the same arena bytes as different types, so the compiler must not
 * reason across them. */
#if defined(__clang__)
#define AR_KERNEL static __attribute__((noinline)) AR_CODE_SECTION
#elif defined(__GNUC__) && __GNUC__ >= 8
#define AR_KERNEL static __attribute__((noipa)) AR_CODE_SECTION
#elif defined(__GNUC__)
#define AR_KERNEL static __attribute__((noinline, noclone)) AR_CODE_SECTION
#else
#define AR_KERNEL static AR_CODE_SECTION
#endif

#ifdef __GNUC__
#define AR_INLINE static inline __attribute__((always_inline, unused))
#else
#define AR_INLINE static inline
#endif

#ifdef __GNUC__
#define AR_ALIGNED __attribute__((aligned(4)))
#define AR_MAY_ALIAS __attribute__((may_alias))
#define AR_RESTRICT __restrict__
#else
#define AR_ALIGNED
#define AR_MAY_ALIAS
#define AR_RESTRICT
#endif

#define AR_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define AR_UNROLL(times) AR_PRAGMA(unroll times)
#elif defined(__GNUC__) && __GNUC__ >= 8
#define AR_UNROLL(times) AR_PRAGMA(GCC unroll times)
#else
#define AR_UNROLL(times)
#endif

typedef uint8_t ar_bits8;

typedef uint16_t AR_MAY_ALIAS ar_bits16;

typedef uint32_t AR_MAY_ALIAS ar_bits32;

typedef uint64_t AR_MAY_ALIAS ar_bits64;

#define AR_MIN(a, b) ((b) < (a) ? (b) : (a))

#define AR_MAX(a, b) ((a) < (b) ? (b) : (a))

#define AR_CLAMP(value, low, high) ((value) < (low) ? (low) : (high) < (value) ? (high) : (value))

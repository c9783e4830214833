/* Sixteen bytes at a step, in the compiler's own vectors, which every processor of interest has. */
#pragma once

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t byte_vector __attribute__((vector_size(16)));
typedef int8_t signed_vector __attribute__((vector_size(16))); /* compares ASCII in one step */

/* Sixteen bytes that are known to be there. */
static ALWAYS_INLINE byte_vector vector_at(const uint8_t *bytes) {
    byte_vector loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* The highest bit of each byte. Of a comparison's result: a bit for each byte for which it holds.
 */
static ALWAYS_INLINE unsigned vector_bits(byte_vector holds) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)holds);
#else
    const uint64_t tops = 0x8080808080808080;
    const uint64_t gather = 0x0002040810204081;
    const uint8_t *bytes = (const uint8_t *)&holds;
    return (unsigned)((le64toh(word_at(bytes)) & tops) * gather >> 56 |
                      (le64toh(word_at(bytes + 8)) & tops) * gather >> 56 << 8);
#endif
}

/* Of a comparison's result: for how many bytes it holds. */
static ALWAYS_INLINE size_t vector_count(byte_vector holds) {
    const uint64_t ones = UINT64_MAX / 0xff;
    const uint8_t *bytes = (const uint8_t *)&holds;
    return ((word_at(bytes) & ones) + (word_at(bytes + 8) & ones)) * ones >> 56;
}

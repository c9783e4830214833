/* AVX2 is chosen at run time, so one binary serves every x86-64 processor. */
#pragma once

#include "base/byteset.h"

#ifdef __x86_64__
#include <immintrin.h>
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

static inline bool cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* A bit for each of 32 bytes that is in the set. A shuffle gives 0 for a byte of 128 or more, so
 * each half of the set answers for its own. */
WITH_AVX2 static ALWAYS_INLINE uint32_t byteset_members(const struct byteset *set, __m256i input) {
    const __m256i bits = _mm256_set1_epi64x((long long)0x8040201008040201);
    __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)set->rows[0]));
    __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)set->rows[1]));
    __m256i row =
        _mm256_shuffle_epi8(low, input) | _mm256_shuffle_epi8(high, input ^ _mm256_set1_epi8(-128));
    __m256i bit = _mm256_shuffle_epi8(bits, _mm256_srli_epi16(input, 4) & _mm256_set1_epi8(15));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(row & bit, bit));
}
#endif

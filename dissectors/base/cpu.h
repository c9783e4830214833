/* AVX2 and AVX-512 are chosen at run time, so one binary serves every x86-64 processor. */
#pragma once

#include "base/byteset.h"

/* Each scan has a portable form, to which the tests hold the others equal. */
enum vectors { VECTORS_PORTABLE, VECTORS_AVX2, VECTORS_AVX512 };

/* The widest that the processor has. A test may lower it. */
extern enum vectors cpu_vectors;

#ifdef __x86_64__
#include <immintrin.h>
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

static inline bool cpu_has_avx2(void) {
    return cpu_vectors >= VECTORS_AVX2;
}

#define WITH_AVX512 \
    __attribute__((target("avx512bw,avx512vl,avx512vbmi,avx512vbmi2,avx2,bmi,bmi2,lzcnt,popcnt")))

static inline bool cpu_has_avx512(void) {
    return cpu_vectors >= VECTORS_AVX512;
}

/* A bit for each of the 64 bytes from `at` that the text has. */
WITH_AVX512 static ALWAYS_INLINE uint64_t block_mask(struct slice text, size_t at) {
    return _bzhi_u64(UINT64_MAX, (unsigned)size_min(size_less(text.len, at), 64));
}

/* Those bytes, and zeros beyond the end. */
WITH_AVX512 static ALWAYS_INLINE __m512i block_at(struct slice text, size_t at) {
    return at + 64 <= text.len
               ? _mm512_loadu_si512(text.data + at)
               : _mm512_maskz_loadu_epi8(block_mask(text, at), text.data + size_min(at, text.len));
}

WITH_AVX512 static ALWAYS_INLINE uint64_t byteset_members_of_64(const struct byteset *set,
                                                                __m512i input) {
    const __m512i bits = _mm512_set1_epi64((long long)0x8040201008040201);
    __m512i low = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)set->rows[0]));
    __m512i high = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)set->rows[1]));
    __m512i row =
        _mm512_shuffle_epi8(low, input) | _mm512_shuffle_epi8(high, input ^ _mm512_set1_epi8(-128));
    return _mm512_test_epi8_mask(row, _mm512_permutexvar_epi8(_mm512_srli_epi16(input, 4), bits));
}

/* For each of 32 bytes, the entry that its low four bits pick. */
WITH_AVX2 static ALWAYS_INLINE __m256i look_up_32(const uint8_t table[16], __m256i halves) {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               halves & _mm256_set1_epi8(15));
}

/* Writes the bytes whose bits are set, and may write up to 32 in all; returns where they end. */
WITH_AVX2 static ALWAYS_INLINE uint8_t *pack_bytes(__m256i bytes, uint32_t kept, uint8_t *out) {
    uint64_t words[4];
    memcpy(words, &bytes, sizeof words);
#pragma GCC unroll 4
    for (size_t i = 0; i < COUNT_OF(words); i++, kept >>= 8) {
        uint64_t packed = _pext_u64(words[i], _pdep_u64(kept, UINT64_MAX / 0xff) * 0xff);
        memcpy(out, &packed, sizeof packed);
        out += __builtin_popcount(kept & 0xff);
    }
    return out;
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

#include "base/prefilter.h"

#include "base/cpu.h"

static void allow(struct prefilter *filter, size_t depth, int byte, uint8_t bit) {
    filter->low[depth][byte % 16] |= bit;
    filter->high[depth][byte / 16] |= bit;
}

struct prefilter prefilter_make(const char *const *words) {
    struct prefilter filter = {0};
    for (size_t i = 0; words[i]; i++) {
        for (size_t depth = 0; depth < PREFILTER_DEPTH; depth++) {
            int wanted = to_lower(slice_at(slice_of(words[i]), depth));
            for (int byte = 0; byte <= UINT8_MAX; byte++) {
                if (wanted < 0 || to_lower(byte) == wanted) {
                    allow(&filter, depth, byte, (uint8_t)(1 << i % 8));
                }
            }
        }
    }
    return filter;
}

/* Beyond its end, a text counts as zeros. */
static size_t find_portable(const struct prefilter *filter, struct slice text, size_t at) {
    for (; at < text.len; at++) {
        unsigned words = UINT8_MAX;
        for (size_t depth = 0; depth < PREFILTER_DEPTH; depth++) {
            uint8_t byte = at + depth < text.len ? text.data[at + depth] : 0;
            words &= filter->low[depth][byte % 16] & filter->high[depth][byte / 16];
        }
        if (words) {
            return at;
        }
    }
    return text.len;
}

#ifdef WITH_AVX2

/* A bit for each of 32 places. */
WITH_AVX2 static ALWAYS_INLINE uint32_t places_avx2(const struct prefilter *filter,
                                                    const uint8_t *from) {
    __m256i words = _mm256_set1_epi8(-1);
    for (size_t depth = 0; depth < PREFILTER_DEPTH; depth++) {
        __m256i bytes = _mm256_loadu_si256((const void *)(from + depth));
        words &= look_up_32(filter->low[depth], bytes) &
                 look_up_32(filter->high[depth], _mm256_srli_epi16(bytes, 4));
    }
    return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(words, _mm256_setzero_si256()));
}

/* The last step overlaps the one before it. */
WITH_AVX2 static size_t find_avx2(const struct prefilter *filter, struct slice text, size_t at) {
    size_t end = text.len >= 32 + PREFILTER_DEPTH ? text.len - (PREFILTER_DEPTH - 1) : 0;
    for (; at < end; at = size_min(at + 32, end)) {
        size_t overlap = size_less(at + 32, end);
        uint32_t places = places_avx2(filter, text.data + at - overlap) >> overlap;
        if (places) {
            return at + _tzcnt_u32(places);
        }
    }
    return find_portable(filter, text, at);
}

/* The table stands four times over, so the upper bits of an index do not matter. */
WITH_AVX512 static ALWAYS_INLINE __m512i look_up_64(const uint8_t table[16], __m512i halves) {
    return _mm512_permutexvar_epi8(halves,
                                   _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)));
}

WITH_AVX512 static size_t find_avx512(const struct prefilter *filter, struct slice text,
                                      size_t at) {
    for (; at < text.len; at += 64) {
        __m512i words = _mm512_set1_epi8(-1);
        bool is_inside = at + 64 + PREFILTER_DEPTH <= text.len;
        for (size_t depth = 0; depth < PREFILTER_DEPTH; depth++) {
            __m512i bytes =
                is_inside ? _mm512_loadu_si512(text.data + at + depth) : block_at(text, at + depth);
            words &= look_up_64(filter->low[depth], bytes) &
                     look_up_64(filter->high[depth], _mm512_srli_epi16(bytes, 4));
        }
        uint64_t places = _mm512_test_epi8_mask(words, words);
        if (places) {
            return size_min(at + _tzcnt_u64(places), text.len);
        }
    }
    return text.len;
}
#endif

size_t prefilter_find(const struct prefilter *filter, struct slice text, size_t at) {
#ifdef WITH_AVX2
    if (cpu_has_avx512()) {
        return find_avx512(filter, text, at);
    }
    if (cpu_has_avx2()) {
        return find_avx2(filter, text, at);
    }
#endif
    return find_portable(filter, text, at);
}

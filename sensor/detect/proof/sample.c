#include "sample.h"

#include "detect/decode/cpu.h"

enum { REACH = GRAMS_IN_WINDOW - 1, LANES = 32, SCRATCH = SAMPLE_BLOCK + 2 * REACH + 2 * LANES };

static ALWAYS_INLINE uint8_t lower(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}
static ALWAYS_INLINE uint8_t higher(uint8_t a, uint8_t b) {
    return a > b ? a : b;
}

static ALWAYS_INLINE uint8_t rank_of(const uint8_t *gram) {
    return (uint8_t)((uint8_t)(gram[0] * 33) ^ (uint8_t)(gram[1] * 9 + 0x5b) ^
                     (uint8_t)(gram[2] * 5));
}

static ALWAYS_INLINE size_t whole_lanes(size_t count) {
    return (count + LANES - 1) / LANES * LANES;
}

/* Marks with 0xff each gram whose rank is the lowest of some window that holds it: the minimum
 * over nine, then the maximum of those over nine, each in two steps of three. The loops are plain
 * so that the compiler vectorises them. Grams beyond the text rank highest, which only adds
 * samples. */
static ALWAYS_INLINE void mark(struct slice text, size_t start, size_t count,
                               uint8_t *restrict marks) {
    uint8_t ranks[SCRATCH];
    uint8_t a[SCRATCH];
    uint8_t b[SCRATCH];
    size_t before = size_min(start, REACH);
    size_t ranked = before + size_min(count + REACH, text.len - GRAM + 1 - start);
    size_t lanes = whole_lanes(count + 2 * (size_t)REACH);
    const uint8_t *first = text.data + start - before;
    memset(ranks, 0xff, REACH);
    for (size_t i = 0; i < ranked; i++) {
        ranks[REACH - before + i] = rank_of(first + i);
    }
    memset(ranks + REACH - before + ranked, 0xff, 2 * (size_t)LANES);
    for (size_t i = 0; i < lanes; i++) {
        a[i] = lower(lower(ranks[i], ranks[i + 1]), ranks[i + 2]);
    }
    memset(a + lanes, 0, REACH);
    for (size_t i = 0; i < lanes; i++) {
        b[i] = lower(lower(a[i], a[i + 3]), a[i + 6]);
    }
    memset(b + lanes, 0, REACH);
    for (size_t i = 0; i < lanes; i++) {
        a[i] = higher(higher(b[i], b[i + 1]), b[i + 2]);
    }
    for (size_t i = 0; i < whole_lanes(count); i++) {
        marks[i] = higher(higher(a[i], a[i + 3]), a[i + 6]) == ranks[i + REACH] ? 0xff : 0;
    }
    memset(marks + count, 0, LANES);
}

static size_t grams_in_block(struct slice text, size_t start) {
    return size_min(size_less(text.len + 1, start + GRAM), SAMPLE_BLOCK);
}

size_t sample_block_portable(struct slice text, size_t start, sample_list offsets) {
    uint8_t marks[SCRATCH];
    size_t count = grams_in_block(text, start);
    size_t taken = 0;
    if (count) {
        mark(text, start, count, marks);
    }
    for (size_t i = 0; i < count; i++) {
        offsets[taken] = (uint32_t)(start + i);
        taken += marks[i] & 1;
    }
    return taken;
}

#ifdef WITH_AVX2
/* Eight marks at a step: they select their own numbers from 0 to 7, without a branch. */
WITH_AVX2 static size_t sample_block_avx2(struct slice text, size_t start, sample_list offsets) {
    uint8_t marks[SCRATCH];
    size_t count = grams_in_block(text, start);
    size_t taken = 0;
    if (count) {
        mark(text, start, count, marks);
    }
    __m256i base = _mm256_set1_epi32((int)start);
    for (size_t i = 0; i < count; i += 8) {
        uint64_t eight;
        memcpy(&eight, marks + i, sizeof eight);
        __m256i chosen = _mm256_cvtepu8_epi32(
            _mm_cvtsi64_si128((long long)_pext_u64(0x0706050403020100, eight)));
        _mm256_storeu_si256((void *)(offsets + taken), _mm256_add_epi32(chosen, base));
        base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
        taken += (size_t)__builtin_popcountll(eight) / 8;
    }
    return taken;
}
#endif

size_t sample_block(struct slice text, size_t start, sample_list offsets) {
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        return sample_block_avx2(text, start, offsets);
    }
#endif
    return sample_block_portable(text, start, offsets);
}

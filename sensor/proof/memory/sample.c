#include "sample.h"

#include "base/cpu.h"

enum {
    REACH = GRAMS_IN_WINDOW - 1,
    ANCHOR = 3,
    LANES = 32,
    SCRATCH = SAMPLE_BLOCK + 2 * REACH + 4 * LANES
};

static ALWAYS_INLINE uint8_t lower(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}
static ALWAYS_INLINE uint8_t higher(uint8_t a, uint8_t b) {
    return a > b ? a : b;
}

static ALWAYS_INLINE uint8_t hash_anchor(const uint8_t bytes[ANCHOR]) {
    return (uint8_t)((uint8_t)(bytes[0] * 33) ^ (uint8_t)(bytes[1] * 9 + 0x5b) ^
                     (uint8_t)(bytes[2] * 5));
}

static ALWAYS_INLINE size_t whole_lanes(size_t count) {
    return (count + LANES - 1) / LANES * LANES;
}

/* Here and below, the loops are plain so that the compiler vectorises them. */
static ALWAYS_INLINE void rank(struct slice text, size_t count, uint8_t *restrict ranks) {
    uint8_t padded[SCRATCH];
    uint8_t hashes[SCRATCH];
    size_t lanes = whole_lanes(count + GRAMS_IN_WINDOW);
    const uint8_t *bytes = text.data;
    if (text.len < lanes + ANCHOR) {
        bytes = memcpy(padded, text.data, text.len);
        memset(padded + text.len, 0, 2 * (size_t)LANES);
    }
    for (size_t i = 0; i < lanes; i++) {
        hashes[i] = hash_anchor(bytes + i);
    }
    memset(hashes + lanes, 0, LANES);
    for (size_t i = 0; i < whole_lanes(count); i++) {
        ranks[i] = lower(hashes[i], hashes[i + GRAMS_IN_WINDOW]);
    }
}

/* Marks with 0xff each gram whose rank is the lowest of some window that holds it: the minimum
 * over nine, then the maximum of those over nine, each in two steps. Grams beyond the text rank
 * lowest, so a window that reaches there takes next to nothing. */
static ALWAYS_INLINE void mark(struct slice text, size_t start, size_t count,
                               uint8_t *restrict marks) {
    uint8_t ranks[SCRATCH];
    uint8_t a[SCRATCH];
    uint8_t b[SCRATCH];
    size_t before = size_min(start, REACH);
    size_t ranked = before + size_min(count + REACH, text.len - GRAM + 1 - start);
    size_t lanes = whole_lanes(count + 2 * (size_t)REACH);
    memset(ranks, 0, REACH);
    rank(slice_from(text, start - before), ranked, ranks + REACH - before);
    memset(ranks + REACH - before + ranked, 0, 2 * (size_t)LANES);
    for (size_t i = 0; i < lanes; i++) {
        a[i] = lower(lower(ranks[i], ranks[i + 1]), ranks[i + 2]);
    }
    memset(a + lanes, 0, REACH);
    for (size_t i = 0; i < lanes; i++) {
        b[i] = lower(lower(a[i], a[i + 3]), a[i + GRAMS_IN_WINDOW - 3]);
    }
    memset(b + lanes, 0, REACH);
    for (size_t i = 0; i < lanes; i++) {
        a[i] = higher(higher(b[i], b[i + 1]), b[i + 2]);
    }
    for (size_t i = 0; i < whole_lanes(count); i++) {
        uint8_t most = higher(higher(a[i], a[i + 3]), a[i + GRAMS_IN_WINDOW - 3]);
        marks[i] = most == ranks[i + REACH] ? 0xff : 0;
    }
    memset(marks + count, 0, 2 * (size_t)LANES);
}

static size_t grams_in_block(struct slice text, size_t start) {
    return size_min(size_less(text.len + 1, start + GRAM), SAMPLE_BLOCK);
}

static size_t sample_block_portable(struct slice text, size_t start, sample_list offsets) {
    uint8_t marks[SCRATCH];
    size_t count = grams_in_block(text, start);
    size_t taken = 0;
    if (count) {
        mark(text, start, count, marks);
    }
    for (size_t i = 0; i < count; i++) {
        offsets[taken] = (int16_t)i;
        taken += marks[i] & 1;
    }
    return taken;
}

#ifdef WITH_AVX2
WITH_AVX2 static ALWAYS_INLINE uint64_t bits_of_marks(const uint8_t marks[LANES]) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)marks));
}

/* 64 marks at a step. Twelve offsets are written whatever their number, which spares a branch that
 * could not be predicted. */
WITH_AVX2 static size_t sample_block_avx2(struct slice text, size_t start, sample_list offsets) {
    uint8_t marks[SCRATCH];
    size_t count = grams_in_block(text, start);
    size_t taken = 0;
    if (count) {
        mark(text, start, count, marks);
    }
    for (size_t at = 0; at < count; at += 64) {
        uint64_t bits = bits_of_marks(marks + at) | bits_of_marks(marks + at + LANES) << LANES;
        int16_t *next = offsets + taken;
        taken += (size_t)__builtin_popcountll(bits);
        do {
            for (int i = 0; i < 12; i++, bits = _blsr_u64(bits)) {
                *next++ = (int16_t)(at + _tzcnt_u64(bits));
            }
        } while (bits);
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

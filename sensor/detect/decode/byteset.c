#include "byteset.h"

#include "cpu.h"

#define IS_TEXT(c) (IN_RANGE(c, ' ', '~') || IN_RANGE(c, '\t', '\r'))
const struct byteset text_bytes = BYTESET(IS_TEXT);

/* Tests the far end of a possible run first, so most bytes of ordinary text are never read. */
bool byteset_next_run_portable(const struct byteset *set, struct slice text, size_t least,
                               struct span *run) {
    size_t start = run->end;
    size_t known = start; /* the bytes from `start` to here are members */
    while (start + least <= text.len) {
        size_t at = start + least;
        while (at > known && byteset_has(set, text.data[at - 1])) {
            at--;
        }
        size_t end = start + least;
        if (at == known) {
            while (byteset_has(set, slice_at(text, end))) {
                end++;
            }
            *run = (struct span){start, end};
            return true;
        }
        known = end;
        start = at;
    }
    return false;
}

#ifdef WITH_AVX2
enum { BLOCK = 64 };

struct rows {
    __m256i low, high;
};

WITH_AVX2 static ALWAYS_INLINE struct rows rows_of(const struct byteset *set) {
    return (struct rows){_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)set->rows[0])),
                         _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)set->rows[1]))};
}

/* A shuffle gives 0 for a byte of 128 or more, so each half of the set answers for its own. */
WITH_AVX2 static ALWAYS_INLINE uint64_t members_of(struct rows rows, __m256i input) {
    const __m256i bits = _mm256_set1_epi64x((long long)0x8040201008040201);

    __m256i row = _mm256_shuffle_epi8(rows.low, input) |
                  _mm256_shuffle_epi8(rows.high, input ^ _mm256_set1_epi8(-128));
    __m256i bit = _mm256_shuffle_epi8(bits, _mm256_srli_epi16(input, 4) & _mm256_set1_epi8(15));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(row & bit, bit));
}

WITH_AVX2 static ALWAYS_INLINE uint64_t members_of_32(struct rows rows, const uint8_t *bytes) {
    return members_of(rows, _mm256_loadu_si256((const void *)bytes));
}

/* A bit for each of the 64 bytes from `at`; those past the end are no members. The text has 16
 * bytes or more, and its end is read by loads that overlap. */
WITH_AVX2 static ALWAYS_INLINE uint64_t members(struct rows rows, struct slice text, size_t at) {
    size_t left = text.len - at;
    if (left >= BLOCK) {
        return members_of_32(rows, text.data + at) | members_of_32(rows, text.data + at + 32) << 32;
    }
    if (left == 0) {
        return 0;
    }
    if (text.len >= 32) {
        uint64_t tail = members_of_32(rows, text.data + text.len - 32);
        return left <= 32 ? tail >> (32 - left)
                          : members_of_32(rows, text.data + at) | tail << (left - 32);
    }
    uint64_t ends = members_of(rows, _mm256_loadu2_m128i((const void *)(text.data + text.len - 16),
                                                         (const void *)text.data));
    return ((ends & 0xffff) | ends >> 16 << (text.len - 16)) >> at;
}

/* The bits at which `least` set bits in a row begin. */
static ALWAYS_INLINE uint64_t run_starts(uint64_t mask, size_t least) {
    size_t have = 1;
    if (least >= 16) { /* as it mostly is, so these steps are spelt out */
        for (; have < 16; have *= 2) {
            mask &= mask >> have;
        }
        return mask & mask >> (least - have);
    }
    for (; have < least; have++) {
        mask &= mask >> 1;
    }
    return mask;
}

WITH_AVX2 static bool next_run_avx2(const struct byteset *set, struct slice text, size_t least,
                                    struct span *run) {
    struct rows rows = rows_of(set);

    size_t open = run->end; /* where the run that reaches this block began */
    for (size_t at = open; at <= text.len; at += BLOCK) {
        uint64_t mask = members(rows, text, at);
        if (mask == UINT64_MAX) {
            continue;
        }
        if (mask == 0 && open == at) {
            open += BLOCK;
            continue;
        }
        size_t end = at + (size_t)__builtin_ctzll(~mask);
        if (end - open >= least) {
            *run = (struct span){open, end};
            return true;
        }
        uint64_t starts = run_starts(mask, least);
        size_t first = starts ? (size_t)__builtin_ctzll(starts) : 0;
        if (starts && ~mask >> first) {
            *run = (struct span){at + first, at + first + (size_t)__builtin_ctzll(~mask >> first)};
            return true;
        }
        open = at + BLOCK - (size_t)__builtin_clzll(~mask);
    }
    return false;
}
#endif

bool byteset_next_run(const struct byteset *set, struct slice text, size_t least,
                      struct span *run) {
    if (run->end + least > text.len) {
        return false;
    }
#ifdef WITH_AVX2
    if (text.len >= 16 && cpu_has_avx2()) {
        return next_run_avx2(set, text, least, run);
    }
#endif
    return byteset_next_run_portable(set, text, least, run);
}

void byteset_add_all(struct byteset *set, struct slice text) {
    for (size_t at = 0; at < text.len;) {
        uint8_t byte = text.data[at];
        struct span members = {at, at};
        set->rows[byte / 128][byte % 16] |= (uint8_t)(1 << byte / 16 % 8);
        byteset_next_run(set, text, 1, &members);
        at = members.end;
    }
}

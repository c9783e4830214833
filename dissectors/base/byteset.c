#include "base/byteset.h"

#include "base/cpu.h"

#define IS_TEXT(c) (IN_RANGE(c, ' ', '~') || IN_RANGE(c, '\t', '\r'))
const struct byteset text_bytes = BYTESET(IS_TEXT);

/* Tests the far end of a possible run first, so most bytes of ordinary text are never read. */
static bool next_run_portable(const struct byteset *set, struct slice text, size_t least,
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

WITH_AVX2 static ALWAYS_INLINE uint64_t members_of_32(const struct byteset *set,
                                                      const uint8_t *bytes) {
    return byteset_members(set, _mm256_loadu_si256((const void *)bytes));
}

/* A bit for each of the bytes from `at`, which are fewer than a block. The text has 16 bytes or
 * more, so loads that overlap can stay within it. */
WITH_AVX2 static ALWAYS_INLINE uint64_t members_of_tail(const struct byteset *set,
                                                        struct slice text, size_t at) {
    size_t left = text.len - at;
    if (text.len < 32) {
        uint64_t ends =
            byteset_members(set, _mm256_loadu2_m128i((const void *)(text.data + text.len - 16),
                                                     (const void *)text.data));
        return ((ends & 0xffff) | ends >> 16 << (text.len - 16)) >> at;
    }
    uint64_t last = members_of_32(set, text.data + text.len - 32);
    return left <= 32 ? last >> (32 - left)
                      : members_of_32(set, text.data + at) | last << (left - 32);
}

/* A bit for each of the 64 bytes from `at` that the text has and that is a member. */
typedef uint64_t block_test(const struct byteset *set, struct slice text, size_t at);

WITH_AVX2 static ALWAYS_INLINE uint64_t test_avx2(const struct byteset *set, struct slice text,
                                                  size_t at) {
    return at + BLOCK <= text.len
               ? members_of_32(set, text.data + at) | members_of_32(set, text.data + at + 32) << 32
               : members_of_tail(set, text, at);
}

WITH_AVX512 static ALWAYS_INLINE uint64_t test_avx512(const struct byteset *set, struct slice text,
                                                      size_t at) {
    if (at + BLOCK <= text.len) {
        return byteset_members_of_64(set, _mm512_loadu_si512(text.data + at));
    }
    return byteset_members_of_64(set, block_at(text, at)) & block_mask(text, at);
}

/* Passes over members, or with `are_members` false over all else; returns where they end. */
WITH_AVX2 static ALWAYS_INLINE size_t skip(block_test *test, const struct byteset *set,
                                           struct slice text, size_t at, bool are_members) {
    uint64_t skipped = are_members ? UINT64_MAX : 0;
    for (; at < text.len; at += BLOCK) {
        uint64_t others = test(set, text, at) ^ skipped;
        if (others) {
            return size_min(at + _tzcnt_u64(others), text.len);
        }
    }
    return text.len;
}

/* The bits at which `least` set bits in a row begin. `least` lies between the two powers of two.
 * There is no branch, since real text would make it hard to predict. */
static ALWAYS_INLINE uint64_t starts_of_rows(uint64_t bits, size_t least, size_t low, size_t high) {
    for (size_t have = 1; have < high; have *= 2) {
        bits &= bits >> (have < low ? have : size_min(have, size_less(least, have)));
    }
    return bits;
}

/* A row of half a block or more reaches the block's middle. */
WITH_AVX2 static ALWAYS_INLINE uint64_t start_of_long_row(uint64_t bits, size_t least) {
    size_t before = _lzcnt_u32(~(uint32_t)bits);
    size_t after = _tzcnt_u32(~(uint32_t)(bits >> BLOCK / 2));
    return before + after >= least ? (uint64_t)1 << (BLOCK / 2 - before) : 0;
}

/* Where the first run of `least` or more begins, or the end of the text. */
WITH_AVX2 static ALWAYS_INLINE size_t find_start(block_test *test, const struct byteset *set,
                                                 struct slice text, size_t at, size_t least,
                                                 size_t low, size_t high) {
    for (size_t carried = 0; at < text.len; at += BLOCK) {
        uint64_t members = test(set, text, at);
        if (carried + _tzcnt_u64(~members) >= least) {
            return at - carried;
        }
        carried = _lzcnt_u64(~members);
        uint64_t starts = low == BLOCK / 2 ? start_of_long_row(members, least)
                                           : starts_of_rows(members, least, low, high);
        if (starts) {
            return at + _tzcnt_u64(starts);
        }
    }
    return text.len;
}

WITH_AVX2 static ALWAYS_INLINE bool next_run(block_test *test, const struct byteset *set,
                                             struct slice text, size_t least, struct span *run) {
    size_t start = least >= 32   ? find_start(test, set, text, run->end, least, 32, 64)
                   : least >= 16 ? find_start(test, set, text, run->end, least, 16, 32)
                   : least > 1   ? find_start(test, set, text, run->end, least, 2, 16)
                                 : skip(test, set, text, run->end, false);
    if (start == text.len) {
        return false;
    }
    *run = (struct span){start, skip(test, set, text, start + least, true)};
    return true;
}

WITH_AVX2 static bool next_run_avx2(const struct byteset *set, struct slice text, size_t least,
                                    struct span *run) {
    /* Most sets are ASCII. In a copy whose upper half is known to be empty, that costs nothing. */
    if (!(word_at(set->rows[1]) | word_at(set->rows[1] + 8))) {
        struct byteset ascii = {0};
        memcpy(ascii.rows[0], set->rows[0], sizeof ascii.rows[0]);
        return next_run(test_avx2, &ascii, text, least, run);
    }
    return next_run(test_avx2, set, text, least, run);
}

WITH_AVX512 static bool next_run_avx512(const struct byteset *set, struct slice text, size_t least,
                                        struct span *run) {
    return next_run(test_avx512, set, text, least, run);
}
#endif

bool byteset_next_run(const struct byteset *set, struct slice text, size_t least,
                      struct span *run) {
    if (run->end + least > text.len) {
        return false;
    }
#ifdef WITH_AVX2
    if (cpu_has_avx512()) {
        return next_run_avx512(set, text, least, run);
    }
    if (text.len >= 16 && cpu_has_avx2()) {
        return next_run_avx2(set, text, least, run);
    }
#endif
    return next_run_portable(set, text, least, run);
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

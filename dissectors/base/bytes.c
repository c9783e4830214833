#include "base/bytes.h"

#include "base/cpu.h"
#include "base/vector.h"

/* to_lower() for eight bytes. Each sum sets the top bit of a byte that is beyond one end of the
 * capitals. */
static uint64_t word_to_lower(uint64_t word) {
    const uint64_t each = UINT64_MAX / 0xff;
    uint64_t low = word & 0x7f * each;
    uint64_t capitals = ((low + (0x80 - 'A') * each) ^ (low + (0x7f - 'Z') * each)) & ~word;
    return word | (capitals & 0x80 * each) >> 2;
}

/* All of one to eight bytes, some of them twice. */
static uint64_t word_of_few(struct slice s) {
    uint32_t halves[2];
    if (s.len < sizeof *halves) {
        return s.data[0] | s.data[s.len / 2] << 8 | s.data[s.len - 1] << 16;
    }
    memcpy(&halves[0], s.data, sizeof *halves);
    memcpy(&halves[1], s.data + s.len - sizeof *halves, sizeof *halves);
    return (uint64_t)halves[0] << 32 | halves[1];
}

static bool words_agree_nocase(uint64_t a, uint64_t b) {
    return a == b || word_to_lower(a) == word_to_lower(b);
}

bool slice_agrees_nocase(struct slice a, struct slice b) {
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= a.len; at += sizeof(uint64_t)) {
        if (!words_agree_nocase(word_at(a.data + at), word_at(b.data + at))) {
            return false;
        }
    }
    return at == a.len ||
           words_agree_nocase(word_of_few(slice_from(a, at)), word_of_few(slice_from(b, at)));
}

size_t slice_find_last_byte(struct slice s, int byte) {
    const uint8_t *found = s.len ? memrchr(s.data, byte, s.len) : NULL;
    return found ? (size_t)(found - s.data) : s.len;
}

size_t slice_find_any(struct slice s, const char *bytes) {
    for (; *bytes; bytes++) {
        s.len = slice_find_byte(s, *bytes);
    }
    return s.len;
}

enum { SHORT_NEEDLE = 32 };

/* The first place that has the needle, or s.len. `hopeful` has a bit for each place from `at` on
 * that is worth comparing, and the needle fits at all of them. */
static ALWAYS_INLINE size_t first_confirmed(struct slice s, struct slice needle, size_t at,
                                            uint64_t hopeful) {
    for (; hopeful; hopeful &= hopeful - 1) {
        size_t place = at + (size_t)__builtin_ctzll(hopeful);
        if (memcmp(s.data + place, needle.data, needle.len) == 0) {
            return place;
        }
    }
    return s.len;
}

/* Only places that have three bytes of the needle are compared. */
static size_t find_short(struct slice s, struct slice needle) {
    size_t middle = needle.len / 2;
    size_t last = needle.len - 1;
    size_t at = 0;
    for (; at + last + sizeof(byte_vector) <= s.len; at += sizeof(byte_vector)) {
        unsigned hopeful =
            vector_bits((byte_vector)((vector_at(s.data + at) == needle.data[0]) &
                                      (vector_at(s.data + at + middle) == needle.data[middle]) &
                                      (vector_at(s.data + at + last) == needle.data[last])));
        size_t place = first_confirmed(s, needle, at, hopeful);
        if (place < s.len) {
            return place;
        }
    }
    for (; at + needle.len <= s.len; at++) {
        if (s.data[at] == needle.data[0] && memcmp(s.data + at, needle.data, needle.len) == 0) {
            return at;
        }
    }
    return s.len;
}

#ifdef WITH_AVX2
WITH_AVX2 static ALWAYS_INLINE __m256i equal_to(const uint8_t *bytes, uint8_t byte) {
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), _mm256_set1_epi8((char)byte));
}

/* A bit for each of 32 places that has those three bytes. */
WITH_AVX2 static ALWAYS_INLINE uint64_t hopeful_places(const uint8_t *from, struct slice needle) {
    size_t middle = needle.len / 2;
    size_t last = needle.len - 1;
    return (uint32_t)_mm256_movemask_epi8(equal_to(from, needle.data[0]) &
                                          equal_to(from + middle, needle.data[middle]) &
                                          equal_to(from + last, needle.data[last]));
}

/* The needle fits at 64 places or more, so the last step can overlap the one before. */
WITH_AVX2 static size_t find_short_avx2(struct slice s, struct slice needle) {
    size_t places = s.len - needle.len + 1;
    for (size_t step = 0; step < places; step += 64) {
        size_t at = size_min(step, places - 64);
        uint64_t hopeful =
            hopeful_places(s.data + at, needle) | hopeful_places(s.data + at + 32, needle) << 32;
        size_t place = first_confirmed(s, needle, at, hopeful);
        if (place < s.len) {
            return place;
        }
    }
    return s.len;
}

WITH_AVX512 static ALWAYS_INLINE uint64_t places_with(struct slice s, size_t at, uint8_t byte) {
    return _mm512_cmpeq_epi8_mask(block_at(s, at), _mm512_set1_epi8((char)byte));
}

WITH_AVX512 static size_t find_short_avx512(struct slice s, struct slice needle) {
    size_t middle = needle.len / 2;
    size_t last = needle.len - 1;
    for (size_t at = 0; at + last < s.len; at += 64) {
        uint64_t hopeful = places_with(s, at, needle.data[0]) &
                           places_with(s, at + middle, needle.data[middle]) &
                           places_with(s, at + last, needle.data[last]);
        for (; hopeful; hopeful &= hopeful - 1) {
            size_t place = at + _tzcnt_u64(hopeful);
            if (slice_equal(slice_range(s, place, place + needle.len), needle)) {
                return place;
            }
        }
    }
    return s.len;
}
#endif

/* memmem() is slower on ordinary text, but stays linear however long the needle is. */
size_t slice_find(struct slice s, struct slice needle) {
    if (!needle.len || needle.len > s.len) {
        return s.len;
    }
    if (needle.len <= SHORT_NEEDLE) {
#ifdef WITH_AVX2
        if (cpu_has_avx512()) {
            return find_short_avx512(s, needle);
        }
        if (cpu_has_avx2() && s.len >= needle.len + 64) {
            return find_short_avx2(s, needle);
        }
#endif
        return find_short(s, needle);
    }
    const uint8_t *found = memmem(s.data, s.len, needle.data, needle.len);
    return found ? (size_t)(found - s.data) : s.len;
}

bool slice_contains(struct slice s, const char *needle) {
    return slice_find(s, slice_of(needle)) < s.len;
}

bool slice_contains_nocase(struct slice s, const char *needle) {
    struct slice wanted = slice_of(needle);
    for (size_t at = 0; wanted.len && at + wanted.len <= s.len; at++) {
        if ((s.data[at] | 0x20) == (*needle | 0x20) &&
            slice_equal_nocase(slice_range(s, at, at + wanted.len), wanted)) {
            return true;
        }
    }
    return !wanted.len;
}

bool slice_to_number(struct slice s, unsigned base, uint64_t *value) {
    uint64_t total = 0;
    for (size_t i = 0; i < s.len; i++) {
        int digit = hex_value(s.data[i]);
        if (digit < 0 || (unsigned)digit >= base || total >> 58) {
            return false;
        }
        total = total * base + (unsigned)digit;
    }
    *value = total;
    return s.len > 0;
}

bool slice_glob(struct slice text, const char *pattern) {
    const char *after_star = NULL;
    size_t at = 0;
    size_t star_at = 0;
    while (at < text.len) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_at = at;
        } else if (*pattern && to_lower((uint8_t)*pattern) == to_lower(text.data[at])) {
            pattern++;
            at++;
        } else if (after_star) {
            pattern = after_star;
            at = ++star_at;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

/* Bytes that differ in their low six bits differ, and the first few mostly settle it. */
static bool starts_with_distinct_bytes(struct slice s, size_t least) {
    enum { FEW = 20 };
    uint64_t seen = 0;
    for (size_t i = 0; s.len >= FEW && i < FEW; i++) {
        seen |= (uint64_t)1 << s.data[i] % 64;
    }
    return count_bits(seen) >= least;
}

bool slice_has_distinct_bytes(struct slice s, size_t least) {
    if (starts_with_distinct_bytes(s, least)) {
        return true;
    }
    bool seen[256] = {false};
    size_t count = 0;
    for (size_t i = 0; i < s.len && count < least; i++) {
        count += !seen[s.data[i]];
        seen[s.data[i]] = true;
    }
    return count >= least;
}

bool slice_has_upper(struct slice s) {
    while (s.len) {
        uint64_t word = word_of_few(slice_take(&s, sizeof word));
        if (word != word_to_lower(word)) {
            return true;
        }
    }
    return false;
}

struct slice slice_to_lower(struct slice s, uint8_t *out, size_t size) {
    s = slice_first(s, size);
    size_t i = 0;
    for (; i + sizeof(uint64_t) <= s.len; i += sizeof(uint64_t)) {
        uint64_t word = word_to_lower(word_at(s.data + i));
        memcpy(out + i, &word, sizeof word);
    }
    for (; i < s.len; i++) {
        out[i] = (uint8_t)to_lower(s.data[i]);
    }
    return slice_make(out, s.len);
}

void slice_to_string(struct slice s, char *out, size_t size) {
    size_t len = size_min(s.len, size - 1);
    if (len) {
        memcpy(out, s.data, len);
    }
    out[len] = '\0';
}

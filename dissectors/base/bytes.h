/* Slices and the checked reader: the way to bytes that came from the wire.
 *
 * A slice borrows its bytes. Every operation clamps to the slice, so an offset or a length taken
 * from a packet can give a wrong answer but never an overrun. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

struct slice {
    const uint8_t *data;
    size_t len;
};

#define SLICE_FIELDS(literal) \
    { (const uint8_t *)("" literal), sizeof(literal) - 1 }
#define SLICE(literal) ((struct slice)SLICE_FIELDS(literal))
#define NO_BYTES SLICE("")

/* GCC sees no effect in the builtin alone, and drops calls to a function that does nothing else. */
static ALWAYS_INLINE void prefetch(const void *place) {
    __builtin_prefetch(place);
    __asm__ volatile("");
}

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}
/* a - b, or 0 if that would be negative. */
static inline size_t size_less(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

static inline bool is_digit(int c) {
    return c >= '0' && c <= '9';
}
static inline bool is_upper(int c) {
    return c >= 'A' && c <= 'Z';
}
static inline bool is_lower(int c) {
    return c >= 'a' && c <= 'z';
}
static inline bool is_alnum(int c) {
    return (unsigned)is_digit(c) | (unsigned)is_lower(c | 0x20); /* with no branch to mispredict */
}
static inline bool is_space(int c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}
/* `set` is ASCII. The compiler turns one that it knows into two words of bits. */
static ALWAYS_INLINE bool is_one_of(int c, const char *set) {
    size_t len = strlen(set);
    if (!__builtin_constant_p(len) || len > 32) {
        return c > 0 && strchr(set, c);
    }
    uint64_t low = 0;
    uint64_t high = 0;
#pragma GCC unroll 32
    for (size_t i = 0; i < len; i++) {
        *(set[i] < 64 ? &low : &high) |= (uint64_t)1 << (set[i] & 63);
    }
    return (unsigned)c < 128 && (c < 64 ? low : high) >> (c & 63) & 1;
}
static inline int to_lower(int c) {
    return is_upper(c) ? c + ('a' - 'A') : c;
}

/* The value of a hex digit, or -1. */
static inline int hex_value(int c) {
    static const int8_t plus_one[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return (unsigned)c < 256 ? plus_one[c] - 1 : -1;
}

/* Eight bytes that are known to be there, in the machine's order. */
static inline uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The builtin is a slow call unless the compiler may assume the instruction. */
static inline size_t count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline struct slice slice_make(const void *data, size_t len) {
    return (struct slice){data, len};
}

static inline struct slice slice_of(const char *text) {
    return text ? slice_make(text, strlen(text)) : NO_BYTES;
}

/* The byte at `index`, or -1 outside the slice (index - 1 at the start is outside too). */
static inline int slice_at(struct slice s, size_t index) {
    return index < s.len ? s.data[index] : -1;
}

static inline struct slice slice_first(struct slice s, size_t count) {
    return slice_make(s.data, size_min(s.len, count));
}

static inline struct slice slice_from(struct slice s, size_t start) {
    size_t skip = size_min(s.len, start);
    return skip ? slice_make(s.data + skip, s.len - skip) : s;
}

static inline struct slice slice_last(struct slice s, size_t count) {
    return slice_from(s, size_less(s.len, count));
}

static inline struct slice slice_range(struct slice s, size_t start, size_t end) {
    return slice_from(slice_first(s, end), start);
}

/* Removes up to `count` bytes from the front of `rest` and returns them. */
static inline struct slice slice_take(struct slice *rest, size_t count) {
    struct slice taken = slice_first(*rest, count);
    *rest = slice_from(*rest, count);
    return taken;
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/* The rest of slice_equal_nocase(), for slices of one length. */
bool slice_agrees_nocase(struct slice a, struct slice b);

/* The length or the first byte settles most comparisons without a call. */
static ALWAYS_INLINE bool slice_equal_nocase(struct slice a, struct slice b) {
    return a.len == b.len &&
           (!a.len || ((a.data[0] | 0x20) == (b.data[0] | 0x20) && slice_agrees_nocase(a, b)));
}

/* Protocol keywords: compared without regard to case. */
static ALWAYS_INLINE bool slice_is(struct slice s, const char *word) {
    return slice_equal_nocase(s, slice_of(word));
}

static inline bool slice_starts(struct slice s, const char *prefix) {
    return slice_equal(slice_first(s, strlen(prefix)), slice_of(prefix));
}

static ALWAYS_INLINE bool slice_starts_nocase(struct slice s, const char *prefix) {
    return slice_is(slice_first(s, strlen(prefix)), prefix);
}

static ALWAYS_INLINE bool slice_ends_nocase(struct slice s, const char *suffix) {
    return slice_is(slice_last(s, strlen(suffix)), suffix);
}

/* The searches return an offset, or s.len when there is no match. */
static inline size_t slice_find_byte(struct slice s, int byte) {
    const uint8_t *found = s.len ? memchr(s.data, byte, s.len) : NULL;
    return found ? (size_t)(found - s.data) : s.len;
}

size_t slice_find_last_byte(struct slice s, int byte);
size_t slice_find_any(struct slice s, const char *bytes);
size_t slice_find(struct slice s, struct slice needle);
bool slice_contains(struct slice s, const char *needle);
bool slice_contains_nocase(struct slice s, const char *needle);

/* Returns what precedes the first `separator`, and leaves in `rest` what follows it. */
static inline struct slice slice_split(struct slice *rest, int separator) {
    struct slice head = slice_take(rest, slice_find_byte(*rest, separator));
    *rest = slice_from(*rest, 1);
    return head;
}

static inline struct slice slice_trim(struct slice s) {
    while (s.len && is_space(s.data[s.len - 1])) {
        s.len--;
    }
    while (s.len && is_space(s.data[0])) {
        s = slice_make(s.data + 1, s.len - 1);
    }
    return s;
}

/* The whole slice as a number in `base` (16 at most), below 2^62. */
bool slice_to_number(struct slice s, unsigned base, uint64_t *value);
/* Case-insensitive match of the whole text; `*` stands for any run. */
bool slice_glob(struct slice text, const char *pattern);
bool slice_has_distinct_bytes(struct slice s, size_t least);
bool slice_has_upper(struct slice s);
/* Copies as much as fits, in lower case. `out` may be where `s` is. */
struct slice slice_to_lower(struct slice s, uint8_t *out, size_t size);
/* Copies as much as fits, NUL-terminated. */
void slice_to_string(struct slice s, char *out, size_t size);

/* Reads fields in order. A read past the end gives zeros and sets `failed` for good, so a parser
 * reads a whole header and checks once. */
struct reader {
    struct slice rest;
    bool failed;
};

static ALWAYS_INLINE struct reader reader_of(struct slice s) {
    return (struct reader){s, false};
}

static ALWAYS_INLINE struct slice read_bytes(struct reader *r, size_t count) {
    if (count > r->rest.len) {
        r->failed = true;
        r->rest.len = 0;
        return NO_BYTES;
    }
    struct slice taken = slice_make(r->rest.data, count);
    r->rest = slice_make(r->rest.data + count, r->rest.len - count);
    return taken;
}

static ALWAYS_INLINE void read_skip(struct reader *r, size_t count) {
    (void)read_bytes(r, count);
}

static ALWAYS_INLINE void read_into(struct reader *r, void *out, size_t count) {
    struct slice bytes = read_bytes(r, count);
    if (bytes.len == count) {
        memcpy(out, bytes.data, count);
    } else {
        memset(out, 0, count);
    }
}

static ALWAYS_INLINE uint8_t read_u8(struct reader *r) {
    uint8_t value;
    read_into(r, &value, 1);
    return value;
}

static ALWAYS_INLINE uint16_t read_be16(struct reader *r) {
    uint16_t value;
    read_into(r, &value, sizeof value);
    return be16toh(value);
}

static ALWAYS_INLINE uint32_t read_be24(struct reader *r) {
    uint32_t high = read_u8(r);
    return high << 16 | read_be16(r);
}

static ALWAYS_INLINE uint32_t read_be32(struct reader *r) {
    uint32_t value;
    read_into(r, &value, sizeof value);
    return be32toh(value);
}

static ALWAYS_INLINE uint64_t read_be64(struct reader *r) {
    uint64_t value;
    read_into(r, &value, sizeof value);
    return be64toh(value);
}

static ALWAYS_INLINE uint16_t read_u16(struct reader *r, bool big_endian) {
    uint16_t value = read_be16(r);
    return big_endian ? value : __builtin_bswap16(value);
}

static ALWAYS_INLINE uint32_t read_u32(struct reader *r, bool big_endian) {
    uint32_t value = read_be32(r);
    return big_endian ? value : __builtin_bswap32(value);
}

/* A header of a fixed size, as a reader of its own: the compiler then checks its length once. If it
 * is not all there, its fields are zeros. */
static ALWAYS_INLINE struct reader read_fixed(struct reader *r, size_t size) {
    struct slice header = read_bytes(r, size);
    return (struct reader){header, r->failed};
}

/* A field behind a one-byte or two-byte length, as a reader that cannot reach its neighbours. */
static ALWAYS_INLINE struct reader read_sized(struct reader *r, size_t width) {
    size_t len = width == 1 ? read_u8(r) : read_be16(r);
    struct slice field = read_bytes(r, len);
    return (struct reader){field, r->failed};
}

/* What JSON's strings mean. Most of what agents send passes through here, so the common escapes
 * are undone in blocks. */
#include "base/cpu.h"
#include "base/json.h"
#include "base/utf8.h"
#include "base/vector.h"

static bool peek_unicode(struct slice text, uint64_t *code) {
    return text.len >= 6 && slice_starts(text, "\\u") &&
           slice_to_number(slice_range(text, 2, 6), 16, code);
}

/* Of a backslash and one byte. */
static const uint8_t meanings[256] = {
    ['"'] = '"',  ['\''] = '\'', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b',
    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r',  ['t'] = '\t'};

static void take_json_escape(struct slice *text, struct buffer *out) {
    int letter = slice_at(*text, 1);
    uint64_t code;
    uint64_t low;
    if (peek_unicode(*text, &code)) {
        slice_take(text, 6);
        if ((code & 0xfc00) == 0xd800 && peek_unicode(*text, &low) && (low & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            slice_take(text, 6);
        }
        utf8_add(out, (uint32_t)code);
    } else if (letter == 'x' && text->len >= 4 &&
               slice_to_number(slice_range(*text, 2, 4), 16, &code)) {
        buffer_add_byte(out, (int)code);
        slice_take(text, 4);
    } else if (letter >= 0 && meanings[letter]) {
        buffer_add_byte(out, meanings[letter]);
        slice_take(text, 2);
    } else {
        buffer_add(out, slice_take(text, 1));
    }
}

/* Takes text up to the first escape that is not in `meanings`, or until little is left. Each step
 * copies a whole block, and keeps what comes before its first backslash. */
static void take_short_escapes(struct slice *text, struct buffer *out) {
    enum { HALF = sizeof(byte_vector), STEP = 2 * HALF };
    const uint8_t *from = text->data;
    uint8_t *to = buffer_room(out, text->len + STEP);
    size_t at = 0;
    for (size_t len = text->len; at + STEP < len;) {
        unsigned slashes = vector_bits((byte_vector)(vector_at(from + at) == '\\')) |
                           vector_bits((byte_vector)(vector_at(from + at + HALF) == '\\')) << HALF;
        size_t plain = slashes ? (size_t)__builtin_ctz(slashes) : STEP;
        memcpy(to, from + at, STEP);
        to += plain;
        at += plain;
        if (slashes) {
            if (!meanings[from[at + 1]]) {
                break;
            }
            *to++ = meanings[from[at + 1]];
            at += 2;
        }
    }
    memset(to, 0, STEP); /* which is not wiped later */
    out->len = (size_t)(to - out->data);
    slice_take(text, at);
}

/* Those backslashes that are not themselves escaped. Subtracting lets a carry run through each row
 * of them, which shows whether the row began at an odd or an even place (Langdale and Lemire,
 * 2019). */
static uint64_t escape_starts(uint64_t slashes) {
    const uint64_t odd = 0xaaaaaaaaaaaaaaaa;
    return (((slashes << 1 | odd) - slashes) ^ odd) & slashes;
}

/* A bit for each of 64 bytes that is `byte`. */
static inline uint64_t places_of(const uint8_t *bytes, uint8_t byte) {
    uint64_t places = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < 64; at += sizeof(byte_vector)) {
        places |= (uint64_t)vector_bits((byte_vector)(vector_at(bytes + at) == byte)) << at;
    }
    return places;
}

/* No step's place depends on the step before, so the processor can work on several at once. The
 * last block overlaps the one before it. */
static ALWAYS_INLINE size_t find_end(struct slice text, bool starts_escaped,
                                     uint64_t (*places)(const uint8_t *, uint8_t)) {
    uint64_t carried = starts_escaped;
    for (size_t at = 0; at < text.len; at += 64) {
        size_t overlap = size_less(at + 64, text.len);
        const uint8_t *block = text.data + at - overlap;
        uint64_t starts = escape_starts(places(block, '\\') >> overlap & ~carried);
        uint64_t ends = (places(block, '"') >> overlap & ~(starts << 1 | carried)) |
                        places(block, '\n') >> overlap;
        if (ends) {
            return at + (size_t)__builtin_ctzll(ends);
        }
        carried = starts >> 63;
    }
    return text.len;
}

static size_t find_end_in_few(struct slice text, bool starts_escaped) {
    size_t at = starts_escaped && slice_at(text, 0) != '\n';
    while (at < text.len && text.data[at] != '"' && text.data[at] != '\n') {
        at += text.data[at] == '\\' && slice_at(text, at + 1) != '\n' ? 2 : 1;
    }
    return size_min(at, text.len);
}

#ifdef WITH_AVX2
WITH_AVX2 static inline uint64_t places_of_avx2(const uint8_t *bytes, uint8_t byte) {
    __m256i wanted = _mm256_set1_epi8((char)byte);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), wanted);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(bytes + 32)), wanted);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

WITH_AVX2 static size_t find_end_avx2(struct slice text, bool starts_escaped) {
    return find_end(text, starts_escaped, places_of_avx2);
}
#endif

size_t json_string_end(struct slice text, bool starts_escaped) {
    if (text.len < 64) {
        return find_end_in_few(text, starts_escaped);
    }
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        return find_end_avx2(text, starts_escaped);
    }
#endif
    return find_end(text, starts_escaped, places_of);
}

#ifdef WITH_AVX2
/* As take_short_escapes(), with no branch for an escape: each backslash is replaced by its meaning,
 * and the byte behind it is dropped. The two halves of a letter pick its place in the tables. */
WITH_AVX2 static void take_short_escapes_avx2(struct slice *text, struct buffer *out) {
    static const uint8_t letters[16] = {'"', 0, 0, 't', 0, 'r', 0, 0, 'n', '\\', 0, 0, 0, '/'};
    static const uint8_t meant[16] = {'"', 0, 0, '\t', 0, '\r', 0, 0, '\n', '\\', 0, 0, 0, '/'};
    const uint8_t *from = text->data;
    uint8_t *to = buffer_room(out, text->len + 32);
    size_t at = 0;
    uint64_t carried = 0;
    for (size_t len = text->len; at + 32 < len; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const void *)(from + at));
        __m256i next = _mm256_loadu_si256((const void *)(from + at + 1));
        __m256i place = next ^ _mm256_srli_epi16(next, 4);
        __m256i slashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
        uint32_t known =
            (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(next, look_up_32(letters, place)));
        uint64_t starts = escape_starts((uint32_t)_mm256_movemask_epi8(slashes) & ~carried);
        uint32_t stops = (uint32_t)starts & ~known;
        to = pack_bytes(_mm256_blendv_epi8(bytes, look_up_32(meant, place), slashes),
                        (uint32_t) ~(starts << 1 | carried) & ~stops & (stops - 1), to);
        if (stops) {
            carried = _tzcnt_u32(stops);
            break;
        }
        carried = starts >> 31;
    }
    memset(to, 0, 32); /* which is not wiped later */
    out->len = (size_t)(to - out->data);
    slice_take(text, at + carried);
}
#endif

#ifdef WITH_AVX512
/* As take_short_escapes(), 64 bytes at a step and to the very end. */
WITH_AVX512 static void take_short_escapes_avx512(struct slice *text, struct buffer *out) {
    const __m512i low = _mm512_loadu_si512(meanings);
    const __m512i high = _mm512_loadu_si512(meanings + 64);
    uint8_t *to = buffer_room(out, text->len + 64);
    size_t at = 0;
    for (uint64_t stops = 0; !stops && at < text->len;) {
        __m512i bytes = block_at(*text, at);
        __m512i meant =
            _mm512_maskz_permutex2var_epi8(~_mm512_movepi8_mask(bytes), low, bytes, high);
        uint64_t starts = escape_starts(_mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\')));
        stops = starts & ~(_mm512_test_epi8_mask(meant, meant) >> 1);
        uint64_t taken = block_mask(*text, at) & ~stops & (stops - 1);
        uint64_t kept = taken & ~starts;
        _mm512_storeu_si512(
            to, _mm512_maskz_compress_epi8(kept, _mm512_mask_mov_epi8(bytes, starts << 1, meant)));
        to += _mm_popcnt_u64(kept);
        at += stops ? _tzcnt_u64(stops) : 64;
    }
    out->len = (size_t)(to - out->data);
    slice_take(text, at);
}
#endif

static void take_in_blocks(struct slice *text, struct buffer *out) {
#ifdef WITH_AVX512
    if (cpu_has_avx512()) {
        take_short_escapes_avx512(text, out);
        return;
    }
#endif
    /* Text in some scripts is one long escape after another, and gains nothing. */
    if (slice_at(*text, 0) == '\\') {
        return;
    }
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        take_short_escapes_avx2(text, out);
        return;
    }
#endif
    take_short_escapes(text, out);
}

void json_unescape(struct slice text, struct buffer *out) {
    while (text.len) {
        take_in_blocks(&text, out);
        buffer_add(out, slice_take(&text, slice_find_byte(text, '\\')));
        take_json_escape(&text, out);
    }
}

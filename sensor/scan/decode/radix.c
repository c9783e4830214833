/* Hex, base64 and base32 (RFC 4648): one mechanism, with 4, 6 or 5 bits to the digit.
 *
 * A run of digits may begin with text that is no part of the encoding, so each way of aligning it
 * is decoded. */
#include "base/cpu.h"
#include "base/vector.h"
#include "peel.h"

enum { SEPARATOR = 0xff, SHORTEST_LINE = 16 };

struct radix {
    enum encoding encoding;
    unsigned bits;
    size_t group; /* digits that make whole bytes */
    struct byteset characters;
    uint8_t values[128];
};

#define VALUES_4(of, c) of(c), of((c) + 1), of((c) + 2), of((c) + 3)
#define VALUES_32(of, c)                                                                   \
    VALUES_4(of, c), VALUES_4(of, (c) + 4), VALUES_4(of, (c) + 8), VALUES_4(of, (c) + 12), \
        VALUES_4(of, (c) + 16), VALUES_4(of, (c) + 20), VALUES_4(of, (c) + 24),            \
        VALUES_4(of, (c) + 28)
#define VALUES(of) \
    { VALUES_32(of, 0), VALUES_32(of, 32), VALUES_32(of, 64), VALUES_32(of, 96) }
/* The value of `c` if it is in the range, which starts at `base`; else `otherwise`. */
#define DIGIT(c, first, last, base, otherwise) \
    (uint8_t)(IN_RANGE(c, first, last) ? (uint8_t)((c) - (first) + (base)) : (otherwise))

#define HEX_VALUE(c) DIGIT(c, '0', '9', 0, DIGIT((c) | 0x20, 'a', 'f', 10, SEPARATOR))
#define IS_HEX(c)                                                                             \
    (HEX_VALUE(c) != SEPARATOR || IS_LINE_END(c) || (c) == ' ' || (c) == ':' || (c) == '-' || \
     (c) == '\\' || (c) == 'x')

#define BASE64_SIGN(c) ((c) == '+' || (c) == '-' ? 62 : (c) == '/' || (c) == '_' ? 63 : SEPARATOR)
#define BASE64_VALUE(c) \
    DIGIT(c, 'A', 'Z', 0, DIGIT(c, 'a', 'z', 26, DIGIT(c, '0', '9', 52, BASE64_SIGN(c))))
#define IS_BASE64(c) (BASE64_VALUE(c) != SEPARATOR || IS_LINE_END(c))

/* One case at a time: allowing both would take a quarter of all base64 for base32. */
#define BASE32_VALUE(c) DIGIT(c, '2', '7', 26, DIGIT((c) | 0x20, 'a', 'z', 0, SEPARATOR))
#define IS_BASE32_UPPER(c) (IN_RANGE(c, 'A', 'Z') || IN_RANGE(c, '2', '7') || IS_LINE_END(c))
#define IS_BASE32_LOWER(c) (IN_RANGE(c, 'a', 'z') || IN_RANGE(c, '2', '7') || IS_LINE_END(c))

static const struct radix hex = {ENCODING_HEX, 4, 2, BYTESET(IS_HEX), VALUES(HEX_VALUE)};
static const struct radix base64 = {ENCODING_BASE64, 6, 4, BYTESET(IS_BASE64),
                                    VALUES(BASE64_VALUE)};
static const struct radix base32_upper = {ENCODING_BASE32, 5, 8, BYTESET(IS_BASE32_UPPER),
                                          VALUES(BASE32_VALUE)};
static const struct radix base32_lower = {ENCODING_BASE32, 5, 8, BYTESET(IS_BASE32_LOWER),
                                          VALUES(BASE32_VALUE)};

#ifdef WITH_AVX2
WITH_AVX2 static ALWAYS_INLINE __m256i values_of_32(const struct radix *radix,
                                                    const uint8_t *digits) {
    __m256i input = _mm256_loadu_si256((const void *)digits);
    __m256i row = _mm256_srli_epi16(input, 4) & _mm256_set1_epi8(15);
    __m256i values = _mm256_set1_epi8((char)SEPARATOR);
    for (size_t i = ' ' / 16; i < sizeof radix->values / 16; i++) {
        __m256i table =
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(radix->values + i * 16)));
        values = _mm256_blendv_epi8(values, _mm256_shuffle_epi8(table, input),
                                    _mm256_cmpeq_epi8(row, _mm256_set1_epi8((char)i)));
    }
    return values;
}

/* Packs 32 digits at a step, until a separator is among them; returns how many digits. */
WITH_AVX2 static size_t pack_avx2(const struct radix *radix, struct slice run, uint8_t *out) {
    int bits = (int)radix->bits;
    size_t at = 0;
    for (; at + 32 <= run.len; at += 32) {
        __m256i ones = values_of_32(radix, run.data + at);
        if (_mm256_movemask_epi8(ones)) {
            break;
        }
        __m256i twos = _mm256_maddubs_epi16(ones, _mm256_set1_epi16((short)(0x100 | 1 << bits)));
        __m256i fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(0x10000 | 1 << 2 * bits));
        __m256i eights = _mm256_slli_epi64(fours, 64 - 4 * bits) |
                         _mm256_slli_epi64(_mm256_srli_epi64(fours, 32), 64 - 8 * bits);
        uint64_t words[4];
        memcpy(words, &eights, sizeof words);
        for (size_t i = 0; i < COUNT_OF(words); i++, out += bits) {
            uint64_t word = htobe64(words[i]);
            memcpy(out, &word, sizeof word);
        }
    }
    return at;
}
#endif

/* Packs whole groups of eight digits, until a separator is among them; returns how many digits. */
static ALWAYS_INLINE size_t pack_groups(const struct radix *radix, struct slice run, uint8_t *out) {
    size_t at = 0;
#ifdef WITH_AVX2
    at = run.len >= 32 && cpu_has_avx2() ? pack_avx2(radix, run, out) : 0;
#endif
    for (; at + 8 <= run.len; at += 8) {
        uint64_t word = 0;
        unsigned seen = 0;
        for (size_t i = 0; i < 8; i++) {
            unsigned value = radix->values[run.data[at + i]];
            seen |= value;
            word |= (uint64_t)value << (64 - radix->bits * (i + 1));
        }
        if (seen == SEPARATOR) {
            break;
        }
        word = htobe64(word);
        memcpy(out + at / 8 * radix->bits, &word, sizeof word);
    }
    return at;
}

/* Packs the run's digits into one string of bits, most significant first; returns how many digits.
 */
static ALWAYS_INLINE size_t pack(const struct radix *radix, struct slice run,
                                 struct buffer *packed) {
    packed->len = 0;
    uint8_t *out = buffer_room(packed, run.len + 32);
    uint64_t pending = 0;
    size_t count = 0;
    for (size_t at = 0; at < run.len;) {
        bool may_start_group = count % 8 == 0 && radix->values[run.data[at]] != SEPARATOR;
        size_t grouped = !may_start_group ? 0
                                          : pack_groups(radix, slice_from(run, at),
                                                        out + count / 8 * radix->bits);
        count += grouped;
        at += grouped;
        if (at == run.len) {
            break;
        }
        unsigned value = radix->values[run.data[at++]];
        bool is_0x = radix->encoding == ENCODING_HEX && value == 0 && slice_at(run, at) == 'x';
        if (value != SEPARATOR && !is_0x) {
            pending = (count % 8 ? pending : 0) | (uint64_t)value
                                                      << (64 - radix->bits * (count % 8 + 1));
            uint64_t word = htobe64(pending);
            memcpy(out + count++ / 8 * radix->bits, &word, 8);
        }
    }
    packed->len = (count * radix->bits + 7) / 8;
    memset(out + packed->len, 0, 2 * sizeof(uint64_t)); /* shift_out() reads further */
    return count;
}

/* Every alignment is the same string of bits, read from another starting bit. Masks keep the bytes
 * of a word apart, so their order does not matter. */
static void shift_out(const struct buffer *packed, size_t first_bit, size_t len,
                      struct buffer *output) {
    const uint8_t *from = packed->data + first_bit / 8;
    uint8_t *restrict to = buffer_room(output, len + sizeof(uint64_t));
    unsigned shift = first_bit % 8;
    uint64_t own_bits = (uint8_t)(0xff << shift) * (UINT64_MAX / 0xff);
    for (size_t i = 0; i < len; i += sizeof(uint64_t)) {
        uint64_t word = (word_at(from + i) << shift & own_bits) |
                        (word_at(from + i + 1) >> (8 - shift) & ~own_bits);
        memcpy(to + i, &word, sizeof word);
    }
    memset(to + len, 0, sizeof(uint64_t)); /* which is not wiped later */
    output->len = len;
}

static size_t least_digits(const struct radix *radix, const struct peeler *peeler) {
    size_t bytes = size_max(peeler->bounds.shortest,
                            radix->encoding == ENCODING_HEX ? 0 : peeler->bounds.shortest_base64);
    return (bytes * 8 + radix->bits - 1) / radix->bits;
}

/* Takes in the lines that follow behind an indentation, up to the first short one. */
static void join_indented(const struct radix *radix, struct slice text, struct span *run) {
    for (size_t width = run->end - run->start;
         width >= SHORTEST_LINE && slice_at(text, run->end - 1) == '\n';) {
        size_t start = run->end;
        while (is_one_of(slice_at(text, start), " \t>#")) {
            start++;
        }
        size_t end = start;
        while (byteset_has(&radix->characters, slice_at(text, end))) {
            end++;
        }
        width = end - start;
        /* A name at the end of a line of code is no block. */
        if (!width ||
            (width < SHORTEST_LINE && run->end - run->start < 2 * (size_t)SHORTEST_LINE)) {
            return;
        }
        run->end = end;
    }
}

/* Hex has spaces among its separators, so it needs no joining either. */
static bool may_be_indented(const struct radix *radix, struct slice text) {
    return radix->encoding != ENCODING_HEX && slice_find_byte(text, '\n') < text.len;
}

static bool next_run(const struct radix *radix, const struct peeler *peeler, struct slice text,
                     bool joins, struct span *run) {
    size_t least = least_digits(radix, peeler);
    if (!joins) {
        return !peeler->is_out && byteset_next_run(&radix->characters, text, least, run);
    }
    while (!peeler->is_out &&
           byteset_next_run(&radix->characters, text, size_min(least, SHORTEST_LINE), run)) {
        join_indented(radix, text, run);
        if (run->end - run->start >= least) {
            return true;
        }
    }
    return false;
}

static ALWAYS_INLINE void decode_run(const struct radix *radix, struct peeler *peeler,
                                     const struct layer *parent, struct slice run) {
    struct buffer *packed = &peeler->digits[parent->encodings.count];
    if (!peel_spend(peeler, run.len * PRICE_BYTE_SCANNED + PRICE_STEP)) {
        return;
    }
    size_t count = pack(radix, run, packed);
    for (size_t skip = 0; skip < radix->group && skip + least_digits(radix, peeler) <= count;
         skip++) {
        shift_out(packed, skip * radix->bits, (count - skip) * radix->bits / 8,
                  peel_output(peeler, parent));
        peel_descend(peeler, parent, radix->encoding, run);
    }
    explicit_bzero(packed->data, packed->len);
}

static ALWAYS_INLINE void decode(const struct radix *radix, struct peeler *peeler,
                                 const struct layer *parent, struct slice text) {
    bool joins = may_be_indented(radix, text);
    for (struct span run = {0}; next_run(radix, peeler, text, joins, &run);) {
        decode_run(radix, peeler, parent, span_of(text, run));
    }
}

void decode_hex(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    decode(&hex, peeler, parent, bytes);
}

/* Whether the run is made of words, as names in code and paths are. Base64 soon has a lone small
 * letter, one behind a digit, or capitals in a row beside one: of keys that are 24 bytes long,
 * fewer than one in 3,000 has none, and of those that are 32, about one in 50,000. */
static bool is_made_of_words(struct slice run) {
    uint64_t lower = 0;
    uint64_t upper = 0;
    uint64_t digits = 0;
    if (run.len < sizeof(byte_vector) || run.len > 64) {
        return false;
    }
    for (size_t step = 0; step < run.len; step += sizeof(byte_vector)) {
        size_t at = size_min(step, run.len - sizeof(byte_vector));
        signed_vector c = (signed_vector)vector_at(run.data + at);
        lower |= (uint64_t)vector_bits((byte_vector)((c >= 'a') & (c <= 'z'))) << at;
        upper |= (uint64_t)vector_bits((byte_vector)((c >= 'A') & (c <= 'Z'))) << at;
        digits |= (uint64_t)vector_bits((byte_vector)((c >= '0') & (c <= '9'))) << at;
    }
    uint64_t odd = (lower & ~(lower << 1) & ~(lower >> 1)) | (upper << 1 & upper & lower >> 1) |
                   (lower << 1 & upper & ~(lower >> 1)) | (digits & lower >> 1);
    uint64_t inner = (UINT64_MAX >> (65 - run.len)) & ~(uint64_t)1;
    return !(odd & inner) && (lower || slice_find_byte(run, '_') < run.len);
}

/* Decodes base32 too. Each run of that lies within one of base64, so the text between those is read
 * just once. */
void decode_base64(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    bool joins = may_be_indented(&base64, bytes);
    for (struct span run = {0}; next_run(&base64, peeler, bytes, joins, &run);) {
        if (!peeler->bounds.shortest_base64 || !is_made_of_words(span_of(bytes, run))) {
            decode_run(&base64, peeler, parent, span_of(bytes, run));
            decode_scrambled_digits(peeler, parent, span_of(bytes, run));
        }
        decode(&base32_upper, peeler, parent, span_of(bytes, run));
        decode(&base32_lower, peeler, parent, span_of(bytes, run));
    }
}

static ALWAYS_INLINE bool starts_data(const struct radix *radix, struct slice digits) {
    static const uint32_t magics[] = {0x1f8b08, 0x425a68, 0xfd377a, 0x504b03};
    uint32_t pending = 0;
    uint32_t first = 0;
    bool is_text = true;
    int followers = 0; /* that the last character of UTF-8 still lacks */
    for (size_t i = 0, bits = 0, count = 0; i < digits.len && (is_text || count < 3); i++) {
        unsigned value = radix->values[digits.data[i] & 0x7f];
        if (value == SEPARATOR) {
            return false;
        }
        pending = pending << radix->bits | value;
        bits += radix->bits;
        if (bits >= 8) {
            bits -= 8;
            uint8_t byte = (uint8_t)(pending >> bits);
            bool is_follower = byte >> 6 == 2;
            is_text &= followers ? is_follower
                                 : byteset_has(&text_bytes, byte) || IN_RANGE(byte, 0xc2, 0xf4);
            followers =
                is_follower ? followers - 1 : (byte >= 0xc2) + (byte >= 0xe0) + (byte >= 0xf0);
            first = count++ < 3 ? first << 8 | byte : first;
        }
    }
    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        is_text |= first == magics[i];
    }
    return is_text || first >> 8 == 0x789c;
}

bool digits_start_data(struct slice digits) {
    return starts_data(&base64, digits) || starts_data(&hex, digits);
}

void base64_decode(struct slice text, struct buffer *out) {
    unsigned bits = 0;
    for (size_t i = 0; byteset_has(&base64.characters, slice_at(text, i)) &&
                       base64.values[text.data[i]] != SEPARATOR;
         i++) {
        bits = (bits << 6 | base64.values[text.data[i]]) & 0xffff;
        if (i % 4) {
            buffer_add_byte(out, (int)(bits >> (6 - i % 4 * 2) & 0xff));
        }
    }
}

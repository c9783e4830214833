#include "weight.h"

#include "base/vector.h"
#include "code.h"
#include "proof/memory/agent_reads.h"
#include "scan/character.h"
#include "scan/token.h"
#include "stock.h"

enum {
    PIECE = 1024,
    CONTEXT = 48,      /* read on each side, to see the whole of a word that the match cuts */
    LONGEST_WORD = 16, /* a longer name in code is no rarer for it */
    SHORTEST_RANDOM = 12,
    LONGEST_DIGEST = 144,
    LONGEST_IDENTIFIER = 512,
    IDENTIFIER_WEIGHT = 12, /* as one long word */
    FULL_WEIGHT = 2048,
};

/* A stretch of the source without escapes and tags. Only `counted` belongs to the match. */
struct plain {
    uint8_t bytes[PIECE + 2 * CONTEXT + 8];
    size_t len;
    struct span counted;
};

/* For a vector of signed bytes. Beyond ASCII, all counts as letters. */
#define IS_BETWEEN(c, first, last) (((c) >= (first)) & ((c) <= (last)))
#define IS_LETTER(c) (IS_BETWEEN((c) | 0x20, 'a', 'z') | IS_BETWEEN(c, '0', '9') | ((c) < 0))

/* Copies, 16 bytes at a step, up to an escape or a letter that is not among the words. Returns
 * where it stopped. */
static size_t add_unchanged(struct plain *plain, const struct word_map *map, struct span span) {
    size_t at = span.start;
    for (size_t len = sizeof(byte_vector);
         len == sizeof(byte_vector) && at + sizeof(byte_vector) <= map->source.len &&
         plain->len + sizeof(byte_vector) + 4 < sizeof plain->bytes;
         at += len, plain->len += len) {
        signed_vector c = (signed_vector)vector_at(map->source.data + at);
        unsigned stops = vector_bits((byte_vector)((c == '\\') | (c == '&'))) |
                         (vector_bits((byte_vector)IS_LETTER(c)) & ~word_map_keeps_16(map, at));
        len = size_min((size_t)__builtin_ctz(stops | 1U << sizeof c), span.end - at);
        memcpy(plain->bytes + plain->len, &c, sizeof c);
    }
    return at;
}

static void add_plain(struct plain *plain, const struct word_map *map, struct span span) {
    struct slice source = map->source;
    span.end = size_min(span.end, source.len);
    for (size_t at = span.start;
         at < span.end &&
         (at = add_unchanged(plain, map, (struct span){at, span.end})) < span.end &&
         plain->len + 4 < sizeof plain->bytes;) {
        int byte = source.data[at];
        bool is_kept = word_map_keeps(map, at);
        struct character c = {(uint32_t)byte, true, 1};
        if (byte == '\\' || byte == '&') {
            c = character_at_start(slice_from(source, at));
        }
        at += c.len;
        if (is_kept && !c.is_byte) {
            plain->len += utf8_encode(c.code, plain->bytes + plain->len);
        } else if (is_kept || (c.code < 0x80 && !is_alnum((int)c.code) && c.code != '\\')) {
            plain->bytes[plain->len++] = (uint8_t)c.code;
        } else if (c.code != '\\') {
            plain->bytes[plain->len++] =
                slice_at(source, at - 2) == '\\' && byte == 'n' ? '\n' : ' ';
        }
    }
}

static bool is_new(struct scale *scale, struct slice token) {
    uint32_t hash = 0;
    for (size_t i = 0; i < token.len; i++) {
        hash = (hash + token.data[i]) * 0x9e3779b1U;
    }
    uint16_t *slot = &scale->seen[hash >> 22];
    bool was_seen = *slot == (uint16_t)(hash >> 6 | 1);
    *slot = (uint16_t)(hash >> 6 | 1);
    return !was_seen;
}

/* abcdef, 012345, aaaaaa: most bytes follow from the one before. */
static bool is_sequence(struct slice token) {
    size_t steps = 0;
    for (size_t i = 1; i < token.len; i++) {
        steps += (uint8_t)(token.data[i] - token.data[i - 1]) <= 1;
    }
    return token.len >= 8 && steps * 4 >= token.len * 3;
}

static bool is_letter(int c) {
    static const bool letters[256] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, [0x80 ... 0xff] = true};
    return c >= 0 && letters[c];
}

static ALWAYS_INLINE struct slice take_token(struct slice *text) {
    while (text->len && !is_letter(text->data[0])) {
        slice_take(text, 1);
    }
    size_t len = 0;
    while (is_letter(slice_at(*text, len))) {
        len++;
    }
    return slice_take(text, len);
}

static void weigh_words(struct scale *scale, struct slice text) {
    for (struct slice token; (token = take_token(&text)).len;) {
        if (!is_sequence(token) && is_new(scale, token)) {
            /* Some scripts write no spaces. */
            *(scale->is_in_code ? &scale->weight.code : &scale->weight.prose) +=
                token.data[token.len / 2] >= 0x80 ? token.len : size_min(token.len, LONGEST_WORD);
        }
    }
}

static bool is_hex_token(struct slice token) {
    size_t digits = 0;
    for (size_t i = 0; i < token.len; i++) {
        if (hex_value(token.data[i]) < 0) {
            return false;
        }
        digits += is_digit(token.data[i]);
    }
    return digits > 0 && (digits < token.len || token.len >= 16);
}

static bool is_time(struct slice field) {
    return is_digit(slice_at(field, 0)) && slice_at(field, 4) == '-' && slice_at(field, 7) == '-' &&
           is_digit(slice_at(field, 9));
}

static bool is_identifier(struct slice field) {
    static const char *const starts[] = {"arn:",   "urn:",   "sha1-",        "sha256",
                                         "sha384", "sha512", "application/", "multipart/",
                                         "AKIA",   "ASIA",   "Mozilla/"};
    if (field.len < 10 || field.len > LONGEST_IDENTIFIER) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (field.data[0] == (uint8_t)starts[i][0] && slice_starts(field, starts[i])) {
            return true;
        }
    }
    size_t colon = slice_find_byte(field, ':');
    bool is_jwt =
        slice_starts(field, "eyJ") && slice_contains(field, ".ey"); /* whose start many share */
    if (is_jwt || is_time(field) || slice_starts(slice_from(field, colon), "://")) {
        return true;
    }
    size_t hex = 0;
    struct slice rest = field;
    for (struct slice token; (token = take_token(&rest)).len;) {
        hex += is_hex_token(token) ? token.len : 0;
    }
    return hex >= 8 && hex * 2 >= field.len && field.len <= LONGEST_DIGEST;
}

/* `part` is as much of the field as belongs to the match. */
static void weigh_field(struct scale *scale, struct slice field, struct slice part) {
    if (is_identifier(field)) {
        *(scale->is_in_code ? &scale->weight.code : &scale->weight.identifiers) +=
            is_new(scale, part) ? size_min(part.len, IDENTIFIER_WEIGHT) : 0;
    } else if (field.len >= SHORTEST_RANDOM && token_looks_random(field) && !is_sequence(part)) {
        scale->weight.random += is_new(scale, part) ? part.len : 0;
    } else {
        weigh_words(scale, part);
    }
}

static bool ends_field(uint8_t c) {
    static const bool ends[256] = {
        [0 ... ' '] = true,   ['"'] = true,        ['\'' ... ')'] = true, [','] = true,
        [';' ... '<'] = true, ['>'] = true,        ['['] = true,          [']'] = true,
        ['`'] = true,         ['{' ... '}'] = true};
    return ends[c];
}

/* Of a member in JSON, or of an element or attribute in XML. */
static bool is_name(struct slice text, size_t start, size_t end) {
    if (slice_at(text, end) == '"') {
        return slice_at(text, end - 1) == '=' || json_ends_name(slice_from(text, end));
    }
    return slice_at(text, start - 1) == '<' && end - start <= 32 &&
           is_one_of(slice_at(text, end), "> ") &&
           slice_find_any(slice_range(text, start, end), "0123456789@") + 1 >= end - start;
}

/* MIME and PEM framing, and a notice of copyright, of which the whole line says nothing. */
static bool starts_framing(struct slice text) {
    return slice_starts(text, "Content-T") || slice_starts(text, "Content-Disposition:") ||
           slice_starts_nocase(text, "mime-version:") || slice_starts(text, "-----BEGIN") ||
           slice_starts(text, "-----END") || slice_starts(text, "--==") ||
           slice_starts(text, "boundary=") ||
           (slice_starts_nocase(text, "copyright ") &&
            is_one_of(slice_at(text, strlen("copyright ")), "(12"));
}

/* The files of one project begin with the same imports. */
static bool starts_import(struct slice line) {
    struct slice rest = slice_from(line, strlen("from "));
    return slice_starts(line, "import ") || slice_starts(line, "#include ") ||
           (slice_starts(line, "from ") &&
            slice_starts(slice_from(rest, slice_find_byte(slice_first(rest, 80), ' ')),
                         " import "));
}

static void weigh_plain(struct scale *scale, const struct plain *plain) {
    struct slice text = slice_make(plain->bytes, plain->len);
    for (size_t start = 0, end; start < plain->counted.end; start = end + 1) {
        for (end = start; end < text.len && !ends_field(text.data[end]);) {
            end++;
        }
        struct slice field = slice_range(text, start, end);
        struct slice part = slice_range(text, size_max(start, plain->counted.start),
                                        size_min(end, plain->counted.end));
        if ((field.len > 4 && starts_framing(slice_from(text, start))) ||
            (slice_at(text, start - 1) == '\n' && starts_import(slice_from(text, start)))) {
            end = start + slice_find_byte(slice_range(text, start, start + 100), '\n');
        } else if (is_name(text, start, end)) {
            scale->weight.names += part.len;
        } else if (part.len) {
            weigh_field(scale, field, part);
        }
    }
}

/* Tables and padding repeat their bytes, or count. */
static void weigh_binary(struct scale *scale, struct slice bytes) {
    enum { RECENT_BYTES = 6 };
    bytes = slice_first(bytes, 2 * (size_t)FULL_WEIGHT);
    for (size_t i = 0; i < bytes.len; i++) {
        struct slice recent = slice_range(bytes, size_less(i, RECENT_BYTES), i);
        int step = bytes.data[i] - slice_at(bytes, i - 1);
        scale->weight.random += bytes.data[i] && step * step > 4 &&
                                slice_find_byte(recent, bytes.data[i]) == recent.len &&
                                is_new(scale, slice_range(bytes, size_less(i, 2), i + 1));
    }
}

/* A few random bytes can be printable by chance, so a short stretch must be so throughout. */
static bool is_mostly_text(struct slice source, struct span span) {
    struct slice bytes = slice_first(span_of(source, span), 256);
    size_t text = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        text += byteset_has(&text_bytes, bytes.data[i]) || bytes.data[i] <= BLANK;
    }
    return (bytes.len - text) * 4 <= size_less(bytes.len, 16);
}

static void weigh_piece(struct scale *scale, const struct read_chunk *chunk, struct span piece) {
    struct plain plain;
    plain.len = 0;
    add_plain(&plain, &chunk->map, (struct span){size_less(piece.start, CONTEXT), piece.start});
    plain.counted.start = plain.len;
    add_plain(&plain, &chunk->map, piece);
    plain.counted.end = plain.len;
    add_plain(&plain, &chunk->map, (struct span){piece.end, piece.end + CONTEXT});
    weigh_plain(scale, &plain);
    work_charge(chunk->reads->allowance, plain.len * PRICE_BYTE_EXAMINED);
    explicit_bzero(plain.bytes, size_min(plain.len + sizeof(byte_vector), sizeof plain.bytes));
}

static void weigh_source(struct scale *scale, const struct read_chunk *chunk, struct span span) {
    struct slice source = chunk->map.source;
    if (chunk->form == FORM_BYTES && !is_mostly_text(source, span)) {
        weigh_binary(scale, span_of(source, span));
        return;
    }
    for (size_t at = span.start, end; at < span.end && weight_total(&scale->weight) < FULL_WEIGHT;
         at = end) {
        scale->is_in_code = block_is_in_code(source, at / CODE_BLOCK);
        end = (at / CODE_BLOCK + 1) * CODE_BLOCK;
        while (end < span.end && end - at <= PIECE - CODE_BLOCK &&
               block_is_in_code(source, end / CODE_BLOCK) == scale->is_in_code) {
            end += CODE_BLOCK;
        }
        weigh_piece(scale, chunk, (struct span){at, size_min(end, span.end)});
    }
}

struct weight weigh_on(struct scale *scale, const struct read_chunk *chunk, struct span words) {
    struct span own = {words.start, words.start};
    scale->weight = (struct weight){0};
    while (weight_total(&scale->weight) < FULL_WEIGHT &&
           stock_next_own(chunk_text(chunk), words.end, &own)) {
        weigh_source(scale, chunk, word_map_span(&chunk->map, own));
    }
    work_charge(chunk->reads->allowance, (words.end - words.start) * PRICE_BYTE_DECODED);
    /* A site's pages share all but tokens in their tags. */
    return chunk->form == FORM_MARKUP ? (struct weight){.random = scale->weight.random}
                                      : scale->weight;
}

/* Encodings that leave most bytes as they are: escapes, quoted-printable and padding. Only the
 * neighbourhood of an escape is decoded, since the rest was seen in the layer above. */
#include "base/cpu.h"
#include "base/vector.h"
#include "egret/url.h"
#include "peel.h"
#include "scan/character.h"

/* Far enough to hold the shortest proof under three of the bulkiest encodings. */
enum { NEIGHBOURHOOD = 1024, WORK_PER_BYTE = 4 };

struct escape {
    enum encoding encoding;
    int mark;
    bool (*starts)(struct slice text); /* of text that begins with the mark */
    void (*unescape)(struct slice text, struct buffer *out);
};

static size_t find_escape(const struct escape *escape, struct slice text, size_t at) {
    while ((at += slice_find_byte(slice_from(text, at), escape->mark)) < text.len &&
           !escape->starts(slice_from(text, at))) {
        at++;
    }
    return at;
}

static void decode(const struct escape *escape, struct peeler *peeler, const struct layer *parent,
                   struct slice text) {
    size_t at = find_escape(escape, text, 0);
    while (at < text.len && !peeler->is_out) {
        struct span near = {size_less(at, NEIGHBOURHOOD), at + NEIGHBOURHOOD};
        /* Escapes within the reach of the last one need not be looked at one by one. */
        for (size_t from = at + 1;
             (at = find_escape(escape, text, from)) < size_min(near.end + NEIGHBOURHOOD, text.len);
             from = at + NEIGHBOURHOOD / 2) {
            near.end = at + NEIGHBOURHOOD * 3 / 2;
            if (near.end >= text.len) {
                at = text.len;
                break;
            }
        }
        peel_spend(peeler, span_of(text, near).len * WORK_PER_BYTE);
        escape->unescape(span_of(text, near), peel_output(peeler, parent));
        peel_descend(peeler, parent, escape->encoding, span_of(text, near));
    }
}

static bool starts_percent(struct slice text) {
    return hex_value(slice_at(text, 1)) >= 0 && hex_value(slice_at(text, 2)) >= 0;
}

void decode_percent(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    static const struct escape percent = {ENCODING_PERCENT, '%', starts_percent, percent_decode};
    decode(&percent, peeler, parent, bytes);
}

static void add_with_spaces(struct slice text, struct buffer *out) {
    uint8_t *restrict to = buffer_room(out, text.len);
    for (size_t i = 0; i < text.len; i++) {
        to[i] = text.data[i] == '+' ? ' ' : text.data[i];
    }
    out->len += text.len;
}

void form_unescape(struct slice text, struct buffer *out) {
    while (text.len) {
        add_with_spaces(slice_take(&text, slice_find_byte(text, '%')), out);
        percent_decode(slice_take(&text, slice_find_byte(text, '+')), out);
    }
}

/* Base64 has a plus sign in every 64 digits, and a capital in every two or three. */
static bool starts_form(struct slice text) {
    enum { AHEAD = 48, MOST_SIGNS = 5, LEAST_CAPITALS = 8 };
    size_t signs = 0;
    size_t capitals = 0;
    bool is_base64 = text.len >= AHEAD;
    for (size_t at = 0; is_base64 && at < AHEAD; at += sizeof(byte_vector)) {
        signed_vector c = (signed_vector)vector_at(text.data + at);
        signed_vector is_capital = (c >= 'A') & (c <= 'Z');
        is_base64 =
            vector_bits((byte_vector)(is_capital | ((c >= 'a') & (c <= 'z')) |
                                      ((c >= '/') & (c <= '9')) | (c == '+'))) == UINT16_MAX;
        signs += vector_count((byte_vector)(c == '+'));
        capitals += vector_count((byte_vector)is_capital);
    }
    return !is_base64 || signs > MOST_SIGNS || capitals < LEAST_CAPITALS;
}

static const struct escape form = {ENCODING_FORM, '+', starts_form, form_unescape};

/* A form has no spaces left, so the plus signs of prose and code are none of its. */
void decode_form(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    for (size_t at = 0;
         (at += slice_find_byte(slice_from(bytes, at), '+')) < bytes.len && !peeler->is_out;) {
        size_t start = slice_find_last_byte(slice_first(bytes, at), ' ');
        struct span run = {start < at ? start + 1 : 0,
                           at + slice_find_byte(slice_from(bytes, at), ' ')};
        if (run.end - run.start >= peeler->bounds.shortest) {
            decode(&form, peeler, parent, span_of(bytes, run));
        }
        at = run.end;
    }
}

static void add_utf8(struct buffer *out, uint32_t code) {
    uint8_t bytes[4];
    buffer_add(out, slice_make(bytes, utf8_encode(code, bytes)));
}

static bool peek_unicode(struct slice text, uint64_t *code) {
    return text.len >= 6 && slice_starts(text, "\\u") &&
           slice_to_number(slice_range(text, 2, 6), 16, code);
}

/* Of a backslash and one byte. */
static const uint8_t meanings[256] = {
    ['"'] = '"',  ['\''] = '\'', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b',
    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r',  ['t'] = '\t'};

/* Also \' and \xHH, which are what Python's repr() adds. */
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
        add_utf8(out, (uint32_t)code);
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

#ifdef WITH_AVX512
/* Those backslashes that are not themselves escaped. Subtracting lets a carry run through each row
 * of them, which shows whether the row began at an odd or an even place (Langdale and Lemire,
 * 2019). */
static uint64_t escape_starts(uint64_t slashes) {
    const uint64_t odd = 0xaaaaaaaaaaaaaaaa;
    return (((slashes << 1 | odd) - slashes) ^ odd) & slashes;
}

/* The same, 64 bytes at a step and to the very end. */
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
    if (slice_at(*text, 0) != '\\') {
        take_short_escapes(text, out);
    }
}

void json_unescape(struct slice text, struct buffer *out) {
    while (text.len) {
        take_in_blocks(&text, out);
        buffer_add(out, slice_take(&text, slice_find_byte(text, '\\')));
        take_json_escape(&text, out);
    }
}

struct slice json_take_string(struct slice *rest) {
    size_t len = 0;
    slice_split(rest, '"');
    while (len < rest->len && rest->data[len] != '"') {
        len += rest->data[len] == '\\' ? 2 : 1;
    }
    return slice_first(slice_take(rest, len + 1), len);
}

static bool starts_json(struct slice text) {
    return is_one_of(slice_at(text, 1), "\"'\\/bfnrtux");
}

void decode_json(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    static const struct escape json = {ENCODING_JSON, '\\', starts_json, json_unescape};
    decode(&json, peeler, parent, bytes);
}

void html_unescape(struct slice text, struct buffer *out) {
    for (;;) {
        buffer_add(out, slice_take(&text, slice_find_byte(text, '&')));
        if (!text.len) {
            return;
        }
        struct character c = character_at_start(text);
        add_utf8(out, c.code);
        slice_take(&text, c.len);
    }
}

/* Words are the same with and without entities, but a secret or a digit of base64 is not. */
static bool starts_html(struct slice text) {
    return slice_at(text, 1) == '#' || slice_starts(text, "&amp;") || slice_starts(text, "&lt;") ||
           slice_starts(text, "&gt;");
}

void decode_html(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    static const struct escape html = {ENCODING_HTML, '&', starts_html, html_unescape};
    decode(&html, peeler, parent, bytes);
}

static size_t soft_break_len(struct slice text) {
    return slice_starts(text, "=\n") ? 2 : slice_starts(text, "=\r\n") ? 3 : 0;
}

/* -1 if there is none. RFC 2045 has the digits in upper case. */
static int quoted_byte(struct slice text) {
    int high = slice_at(text, 1);
    int low = slice_at(text, 2);
    return slice_at(text, 0) != '=' || is_lower(high) || is_lower(low) || !starts_percent(text)
               ? -1
               : hex_value(high) << 4 | hex_value(low);
}

/* `n=10` is no sign of it; a soft break, an escaped `=` or two escapes in a row are. */
static bool starts_quoted(struct slice text) {
    size_t len = soft_break_len(text);
    if (len) {
        return slice_at(text, len) > ' ' || slice_at(text, len + 1) > ' ';
    }
    int byte = quoted_byte(text);
    return byte == '=' || (byte >= 0 && quoted_byte(slice_from(text, 3)) >= 0);
}

static void quoted_unescape(struct slice text, struct buffer *out) {
    while (text.len) {
        buffer_add(out, slice_take(&text, slice_find_byte(text, '=')));
        int byte = quoted_byte(text);
        if (byte >= 0) {
            buffer_add_byte(out, byte);
            slice_take(&text, 3);
        } else if (!slice_take(&text, soft_break_len(text)).len) {
            buffer_add(out, slice_take(&text, 1));
        }
    }
}

void decode_quoted_printable(struct peeler *peeler, const struct layer *parent,
                             struct slice bytes) {
    static const struct escape quoted = {ENCODING_QUOTED_PRINTABLE, '=', starts_quoted,
                                         quoted_unescape};
    decode(&quoted, peeler, parent, bytes);
}

/* The length of a character without width: a soft hyphen, a space, joiner or mark of direction, a
 * variation selector, or the byte order mark. Otherwise 0. */
static size_t invisible_len(struct slice text) {
    if (slice_at(text, 0) < 0xc2) {
        return 0;
    }
    int bytes =
        slice_at(text, 0) << 16 | (slice_at(text, 1) & 0xff) << 8 | (slice_at(text, 2) & 0xff);
    bool is_invisible = IN_RANGE(bytes, 0xe2808b, 0xe2808f) ||
                        IN_RANGE(bytes, 0xe280aa, 0xe280ae) ||
                        IN_RANGE(bytes, 0xe281a0, 0xe281a9) ||
                        IN_RANGE(bytes, 0xefb880, 0xefb88f) || bytes == 0xefbbbf;
    return is_invisible ? 3 : bytes >> 8 == 0xc2ad ? 2 : 0;
}

/* Those in emoji stand before other characters than ASCII, and alone. */
static bool starts_invisible(struct slice text) {
    size_t len = invisible_len(text);
    for (size_t at = len; len && at <= len + 4; at++) {
        if (invisible_len(slice_from(text, at))) {
            return true;
        }
    }
    return len && is_alnum(slice_at(text, len));
}

static void drop_invisible(struct slice text, struct buffer *out) {
    while (text.len) {
        if (!slice_take(&text, invisible_len(text)).len) {
            buffer_add(out, slice_take(&text, 1));
        }
    }
}

void decode_zero_width(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    static const uint8_t first_bytes[] = {0xe2, 0xef, 0xc2};
    for (size_t i = 0; i < COUNT_OF(first_bytes); i++) {
        struct escape padding = {ENCODING_ZERO_WIDTH, first_bytes[i], starts_invisible,
                                 drop_invisible};
        decode(&padding, peeler, parent, bytes);
    }
}

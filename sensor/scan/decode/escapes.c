/* Encodings that leave most bytes as they are: escapes, quoted-printable and padding. Only the
 * neighbourhood of an escape is decoded, since the rest was seen in the layer above. */
#include "base/vector.h"
#include "egret/url.h"
#include "peel.h"
#include "scan/character.h"

/* Far enough to hold the shortest proof under three of the bulkiest encodings. */
enum {
    NEIGHBOURHOOD = 1024,
};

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
        peel_spend(peeler, span_of(text, near).len * PRICE_BYTE_DECODED);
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
        utf8_add(out, c.code);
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

/* Where a reply has its values: the fields of JSON, CSV and tables. */
#include "base/prefilter.h"
#include "base/utf8.h"
#include "base/vector.h"
#include "scan/decode/peel.h"
#include "scan/named_values.h"
#include "values.h"

static size_t count_of(struct slice line, int byte) {
    size_t count = 0;
    for (size_t i = 0; i < line.len; i++) {
        count += line.data[i] == byte;
    }
    return count;
}

static bool has_columns(struct slice text) {
    slice_split(&text, '\n');
    struct slice first = slice_split(&text, '\n');
    struct slice second = slice_split(&text, '\n');
    for (const char *separator = ",;\t"; *separator; separator++) {
        size_t count = count_of(first, *separator);
        if (count >= 1 && count == count_of(second, *separator) &&
            slice_at(slice_trim(first), slice_trim(first).len - 1) != ';' &&
            count_of(first, ' ') <= 2 * count) {
            return true;
        }
    }
    return false;
}

PREFILTER(table_marks, "</td", "--|", "-- |", "-+-")

/* In HTML, in Markdown, or as a database's client draws it. */
static bool has_table(struct slice text) {
    for (size_t at = 0; (at = prefilter_find(&table_marks, text, at)) < text.len; at++) {
        if (slice_at(text, at) == '-' || slice_starts(slice_from(text, at), "</td>")) {
            return true;
        }
    }
    return false;
}

bool text_has_records(struct slice text) {
    struct slice start = slice_first(text, 4 * KIB);
    return is_one_of(slice_at(slice_trim(start), 0), "{[") || slice_contains(start, "\":") ||
           has_columns(start) || has_table(text);
}

static bool ends_field(int c) {
    return c < 0 || is_one_of(c, "\"',;|\t\r\n<>\\");
}

/* A number in JSON has no quotes. */
bool value_is_field(struct slice text, struct span value) {
    enum { MOST_AROUND = 12 };
    size_t around = 0;
    size_t start = value.start;
    size_t end = value.end;
    for (int c; around <= MOST_AROUND && !ends_field(c = slice_at(text, start - 1)); start--) {
        around += is_one_of(c, "=*/&%@") ? MOST_AROUND + 1 : c != ' ';
        around += value.start - start > 8 * (size_t)MOST_AROUND;
    }
    for (int c; around <= MOST_AROUND && !ends_field(c = slice_at(text, end)) && c != '}'; end++) {
        around += is_one_of(c, "=*/&%@(") ? MOST_AROUND + 1 : c != ' ';
        around += end - value.end > 8 * (size_t)MOST_AROUND;
    }
    return around <= MOST_AROUND && !json_ends_name(slice_from(text, end));
}

/* JSON may have it wrapped, with escaped line breaks. */
static bool gather_digits(struct slice text, struct buffer *digits) {
    digits->len = 0;
    for (size_t at = 0; at < text.len; at++) {
        if (slice_starts(slice_from(text, at), "\\n")) {
            at++;
        } else if (is_alnum(text.data[at]) || is_one_of(text.data[at], "+/=")) {
            buffer_add_byte(digits, text.data[at]);
        } else {
            return false;
        }
    }
    return true;
}

static bool is_readable(struct slice text) {
    uint32_t code;
    for (size_t at = 0, len; at < text.len; at += len) {
        len = utf8_peek(slice_from(text, at), &code);
        if (!len || (code < ' ' && !is_space((int)code)) || code == 0x7f) {
            return false;
        }
    }
    return text.len >= SHORTEST_CREDENTIAL;
}

/* Docker keeps `user:password` under "auth", in an object that is named after the registry. */
static void set_login(struct slice before, struct slice login, struct buffer *out, size_t start) {
    struct buffer line = {.secret = true};
    before = slice_last(before, KIB);
    before = slice_first(before, slice_find_last_byte(before, '{'));
    before = slice_first(before, slice_find_last_byte(before, '"'));
    struct slice host = slice_from(before, slice_find_last_byte(before, '"') + 1);
    host = slice_from(host, slice_starts(host, "https://") ? strlen("https://") : 0);
    slice_split(&login, ':');
    buffer_add_text(&line, "{\"url\": \"https://");
    buffer_add(&line, slice_first(host, slice_find_any(host, "/\\")));
    buffer_add_text(&line, "\", \"password\": \"");
    buffer_add(&line, login);
    buffer_add_text(&line, "\"}\n");
    if (login.len) {
        out->len = start;
        buffer_add(out, buffer_slice(&line));
    }
    buffer_free(&line);
}

static void add_decoded(struct slice text, struct span name_span, struct slice digits,
                        struct buffer *out) {
    struct slice name = span_of(text, name_span);
    size_t before = out->len;
    buffer_add(out, name);
    buffer_add_text(out, ": ");
    size_t start = out->len;
    base64_decode(digits, out);
    bool is_text = is_readable(slice_from(buffer_slice(out), start));
    buffer_add_byte(out, '\n');
    out->len = is_text ? out->len : before;
    if (is_text && (slice_is(name, "auth") || slice_is(name, "_auth"))) {
        set_login(slice_first(text, name_span.start),
                  slice_range(buffer_slice(out), start, out->len - 1), out, before);
    }
}

enum { LEAST_DIGITS = 12 };

/* Rules out most of what follows a colon in one step. */
static bool may_start_digits(struct slice text) {
    if (text.len < sizeof(byte_vector)) {
        return true;
    }
    signed_vector c = (signed_vector)vector_at(text.data);
    signed_vector is_digit = (((c | 0x20) >= 'a') & ((c | 0x20) <= 'z')) |
                             ((c >= '/') & (c <= '9')) | (c == '+') | (c == '=') | (c == '\\');
    return __builtin_ctz(~vector_bits((byte_vector)is_digit)) >= LEAST_DIGITS;
}

void base64_fields_decode(struct slice text, struct buffer *out) {
    struct buffer digits = {.secret = true};
    for (size_t at = 0; (at += slice_find_byte(slice_from(text, at), ':')) < text.len; at++) {
        struct slice rest = slice_from(text, at + 1 + (slice_at(text, at + 1) == ' '));
        struct json_token value = {0};
        if (!may_start_digits(slice_from(rest, json_quote_len(rest)))) {
            continue;
        }
        if (!json_string_at(rest, &value)) { /* as in YAML */
            value.text = slice_first(rest, slice_find_any(rest, ":\r\n"));
        }
        if (gather_digits(value.text, &digits) && digits.len >= LEAST_DIGITS &&
            digits.len % 4 == 0) {
            add_decoded(text, name_before(text, at), buffer_slice(&digits), out);
        }
    }
    buffer_free(&digits);
}

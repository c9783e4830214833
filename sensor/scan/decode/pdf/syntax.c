/* PDF's values, as they are spelt. */
#include "objects.h"

static bool is_blank(int c) {
    return c == 0 || c == '\f' || is_space(c);
}

static bool ends_word(int c) {
    return c < 0 || is_blank(c) || is_one_of(c, "()<>[]{}/%");
}

static void skip_blanks(struct slice *rest) {
    for (int c; is_blank(c = slice_at(*rest, 0)) || c == '%';) {
        slice_take(rest, c == '%' ? slice_find_any(*rest, "\r\n") : 1);
    }
}

static size_t string_len(struct slice text) {
    size_t at = 0;
    for (size_t depth = 0; at < text.len && (depth || !at); at++) {
        int c = slice_at(text, at);
        depth += (size_t)(c == '(') - (c == ')');
        at += c == '\\';
    }
    return at;
}

static struct slice take_token(struct slice *rest) {
    skip_blanks(rest);
    int first = slice_at(*rest, 0);
    size_t len = 1;
    if (slice_starts(*rest, "<<") || slice_starts(*rest, ">>")) {
        len = 2;
    } else if (first == '(' || first == '<') {
        len = first == '(' ? string_len(*rest) : slice_find_byte(*rest, '>') + 1;
    } else if (first == '/' || !ends_word(first)) {
        while (!ends_word(slice_at(*rest, len))) {
            len++;
        }
    }
    return slice_take(rest, len);
}

static int nesting(struct slice token) {
    return (slice_is(token, "[") || slice_is(token, "<<")) -
           (slice_is(token, "]") || slice_is(token, ">>"));
}

struct slice pdf_take(struct slice *rest, bool has_references) {
    struct slice first = take_token(rest);
    for (long depth = nesting(first); depth > 0 && rest->len;) {
        depth += nesting(take_token(rest));
    }
    struct slice ahead = slice_first(*rest, 16);
    if (has_references && is_digit(slice_at(first, 0)) &&
        is_digit(slice_at(take_token(&ahead), 0)) && slice_is(take_token(&ahead), "R")) {
        slice_take(rest, (size_t)(ahead.data - rest->data));
    }
    return first.len ? slice_make(first.data, (size_t)(rest->data - first.data)) : NO_BYTES;
}

struct slice pdf_inside(struct slice value) {
    size_t bracket = slice_starts(value, "<<") ? 2 : is_one_of(slice_at(value, 0), "[(<");
    return slice_range(value, bracket, size_less(value.len, bracket));
}

double pdf_number(struct slice value) {
    double number = 0;
    double scale = 0;
    for (size_t i = 0; i < size_min(value.len, 16); i++) {
        int c = slice_at(value, i);
        if (is_digit(c)) {
            number = scale > 0 ? number + (c - '0') * scale : number * 10 + (c - '0');
            scale /= 10;
        } else if (c == '.') {
            scale = 0.1;
        } else if (i || !is_one_of(c, "+-")) {
            break;
        }
    }
    return slice_starts(value, "-") ? -number : number;
}

static void add_hex(struct slice digits, struct buffer *out) {
    int high = -1;
    for (size_t i = 0; i < digits.len; i++) {
        int digit = hex_value(slice_at(digits, i));
        if (digit >= 0 && high >= 0) {
            buffer_add_byte(out, high << 4 | digit);
        }
        high = digit < 0 ? high : high < 0 ? digit : -1;
    }
}

static void add_escape(struct slice *text, struct buffer *out) {
    int code = 0;
    size_t len = 0;
    for (; len < 3 && IN_RANGE(slice_at(*text, len), '0', '7'); len++) {
        code = code << 3 | (slice_at(*text, len) - '0');
    }
    int c = slice_at(slice_take(text, size_max(len, 1)), 0);
    size_t named = slice_find_byte(SLICE("nrtbf"), c);
    if (!is_one_of(c, "\r\n")) {
        buffer_add_byte(out, len ? code : named < 5 ? "\n\r\t\b\f"[named] : c);
    }
}

void pdf_string(struct slice value, struct buffer *out) {
    struct slice text = pdf_inside(value);
    if (slice_starts(value, "<")) {
        add_hex(text, out);
        return;
    }
    while (text.len) {
        buffer_add(out, slice_take(&text, slice_find_byte(text, '\\')));
        if (slice_take(&text, 1).len && text.len) {
            add_escape(&text, out);
        }
    }
}

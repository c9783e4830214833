#include "base/json.h"

#include "base/text.h"

/* Three levels of JSON inside a string. */
enum { MOST_QUOTE_SLASHES = 7 };

static size_t slashes_at_start(struct slice text, size_t most) {
    size_t count = 0;
    while (count < most && slice_at(text, count) == '\\') {
        count++;
    }
    return count;
}

static size_t slashes_before(struct slice text, size_t at, size_t carried) {
    size_t count = 0;
    while (count < at && text.data[at - count - 1] == '\\') {
        count++;
    }
    return count == at ? count + carried : count;
}

static size_t escaped_quote_len(struct slice text) {
    size_t slashes = slashes_at_start(text, MOST_QUOTE_SLASHES);
    return is_one_of(slice_at(text, slashes), "\"'") ? slashes + 1 : 0;
}

size_t json_quote_len(struct slice text) {
    if (slice_at(text, 0) != '&') {
        return escaped_quote_len(text);
    }
    for (const char *const *entity = NAMES("&quot;", "&#34;", "&#39;", "&#x27;"); *entity;
         entity++) {
        if (slice_starts(text, *entity)) {
            return strlen(*entity);
        }
    }
    return 0;
}

static bool starts_with_colon(struct slice text) {
    return slice_at(text, slice_at(text, 0) == ' ') == ':';
}

bool json_ends_name(struct slice text) {
    size_t len = json_quote_len(text);
    return len && starts_with_colon(slice_from(text, len));
}

/* Where the open string's closing quote or a line end is, or the text's length. Each level of
 * nesting doubles the backslashes of an escape and adds one, so a quote with n of them closes the
 * string if its opener had n, give or take whole escaped backslashes. */
static size_t find_closing_quote(const struct json_reader *reader) {
    struct slice text = reader->rest;
    size_t period = 2 * (reader->quote_slashes + 1);
    size_t at = 0;
    if (reader->quote == '"' && !reader->quote_slashes) {
        return json_string_end(text, reader->end_slashes % 2);
    }
    while ((at += slice_find_byte(slice_from(text, at), reader->quote)) < text.len &&
           slashes_before(text, at, reader->end_slashes) % period > reader->quote_slashes) {
        at++;
    }
    return slice_find_byte(slice_first(text, at), '\n');
}

/* No string has a raw line end, so one is a sign of damage, and ends it. */
static void take_string(struct json_reader *reader, struct json_token *token) {
    struct slice text = slice_first(reader->rest, find_closing_quote(reader));
    size_t line_end = text.len;
    bool is_closed = slice_at(reader->rest, text.len) == reader->quote;
    token->is_cut = line_end == reader->rest.len;
    token->text =
        slice_first(text, is_closed ? size_less(text.len, reader->quote_slashes) : line_end);
    reader->end_slashes = token->is_cut ? slashes_before(text, text.len, reader->end_slashes) : 0;
    reader->rest = slice_from(reader->rest, line_end + is_closed);
    reader->quote = token->is_cut ? reader->quote : 0;
    reader->last = is_closed ? '"' : ',';
    bool is_name = reader->is_name || (is_closed && starts_with_colon(reader->rest));
    token->kind = is_name ? JSON_NAME : JSON_STRING;
}

static void open_string(struct json_reader *reader, size_t quote_len) {
    reader->quote = slice_at(reader->rest, quote_len - 1);
    reader->quote_slashes = quote_len - 1;
    reader->end_slashes = 0;
    reader->is_name = reader->depth && reader->objects & 1 && is_one_of(reader->last, "{,");
    slice_take(&reader->rest, quote_len);
}

static bool starts_nested_json(struct slice text) {
    size_t brackets = 0;
    while (brackets < 4 && is_one_of(slice_at(text, brackets), "{[")) {
        brackets++;
    }
    struct slice next = slice_from(text, brackets);
    return brackets && (slice_at(next, 0) == '\'' || slice_at(next, 0) == '\\');
}

static void take_bracket(struct json_reader *reader, struct json_token *token) {
    int c = reader->last = slice_at(reader->rest, 0);
    token->text = slice_take(&reader->rest, 1);
    if (c == '{' || c == '[') {
        token->kind = c == '{' ? JSON_OBJECT : JSON_ARRAY;
        reader->objects = reader->objects << 1 | (c == '{');
        reader->depth++;
    } else {
        token->kind = JSON_CLOSE;
        reader->objects >>= 1;
        token->depth = reader->depth = size_less(reader->depth, 1);
    }
}

/* After a gap, a name may have lost its opening quote. */
static void take_word(struct json_reader *reader, struct json_token *token) {
    size_t len = 1;
    for (int c; (c = slice_at(reader->rest, len)) > ' ' && !is_one_of(c, "{}[],:=(\"\\");) {
        len++;
    }
    token->text = slice_take(&reader->rest, len);
    token->kind = json_ends_name(reader->rest) ? JSON_NAME : JSON_WORD;
    reader->last = 'a';
}

/* A quote opens a string only where a value can begin. So apostrophes in prose open none, and after
 * a false start the reader finds its way again at the next string. */
static bool may_open_string(const struct json_reader *reader) {
    return is_one_of(reader->last, "{[,:=(");
}

bool json_next(struct json_reader *reader, struct json_token *token) {
    *token = (struct json_token){.depth = reader->depth};
    while (reader->rest.len) {
        int c = reader->rest.data[0];
        size_t quote_len = c == '\\' ? escaped_quote_len(reader->rest) : is_one_of(c, "\"'");
        if (reader->quote) {
            take_string(reader, token);
            return true;
        }
        if (quote_len) {
            bool is_entered =
                reader->enters_strings && starts_nested_json(slice_from(reader->rest, quote_len));
            if (may_open_string(reader) && !is_entered) {
                open_string(reader, quote_len);
            } else {
                slice_take(&reader->rest, quote_len);
            }
        } else if (c == '\\') { /* the white space of JSON inside a string */
            slice_take(&reader->rest, slashes_at_start(reader->rest, SIZE_MAX) + 1);
        } else if (c <= ' ' || is_one_of(c, ",:=(")) {
            reader->last = c > ' ' ? c : reader->last;
            slice_take(&reader->rest, 1);
        } else if (is_one_of(c, "{}[]")) {
            take_bracket(reader, token);
            return true;
        } else {
            take_word(reader, token);
            return true;
        }
    }
    return false;
}

void json_gap(struct json_reader *reader) {
    *reader = (struct json_reader){.enters_strings = reader->enters_strings, .last = 'a'};
}

bool json_string_at(struct slice text, struct json_token *token) {
    struct slice quote = slice_first(text, json_quote_len(text));
    if (slice_at(quote, 0) == '&') {
        text = slice_from(text, quote.len);
        *token = (struct json_token){.kind = JSON_STRING,
                                     .text = slice_first(text, slice_find(text, quote))};
        return slice_find_byte(token->text, '\n') == token->text.len;
    }
    struct json_reader reader = json_reader_of(text);
    return quote.len && json_next(&reader, token) && (token->is_cut || reader.last == '"');
}

#include "http_syntax.h"

enum { LONGEST_METHOD = 32, VERSION_LEN = sizeof "HTTP/1.1" - 1 };

static const char *const common_methods[] = {"GET",     "POST",  "PUT",     "HEAD",  "DELETE",
                                             "OPTIONS", "PATCH", "CONNECT", "TRACE", "PROPFIND"};

void http_head_init(struct http_head *head) {
    memset(head, 0, offsetof(struct http_head, headers));
    head->content_length = -1;
}

static void note_length(struct http_head *head, struct slice value) {
    uint64_t length;
    bool valid = slice_to_number(slice_trim(slice_split(&value, ',')), 10, &length);
    if (valid && head->content_length < 0) {
        head->content_length = (int64_t)length;
    } else if (!valid || head->content_length != (int64_t)length) {
        head->odd = true;
    }
}

static struct slice *field_named(struct http_head *head, struct slice name) {
#define FIELD(text, member)                      \
    if (slice_equal_nocase(name, SLICE(text))) { \
        return &head->member;                    \
    }
    FIELD("host", host)
    FIELD("user-agent", user_agent)
    FIELD("content-type", content_type)
    FIELD("upgrade", upgrade)
    FIELD("location", location)
#undef FIELD
    return NULL;
}

void http_head_add(struct http_head *head, struct slice name, struct slice value) {
    struct slice *field = field_named(head, name);
    if (field && !field->len) {
        *field = value;
    } else if (slice_equal_nocase(name, SLICE("content-length"))) {
        note_length(head, value);
    } else if (slice_equal_nocase(name, SLICE("content-encoding"))) {
        codings_add(&head->content_codings, value);
    } else if (slice_equal_nocase(name, SLICE("transfer-encoding"))) {
        codings_add(&head->transfer_codings, value);
        head->is_chunked |= slice_contains_nocase(value, "chunked");
    }
    if (head->header_count < HTTP_MAX_HEADERS) {
        head->headers[head->header_count++] = (struct http_header){name, value};
    } else {
        struct slice *last = &head->headers[HTTP_MAX_HEADERS - 1].value;
        last->len = (size_t)(value.data - last->data) + value.len;
        head->odd = true;
    }
}

struct slice http_header_value(const struct http_head *head, const char *name) {
    for (size_t i = 0; i < head->header_count; i++) {
        if (slice_is(head->headers[i].name, name)) {
            return head->headers[i].value;
        }
    }
    return NO_BYTES;
}

struct codings http_codings(const struct http_head *head) {
    struct codings codings = head->content_codings;
    /* S3's framing is outermost wherever Content-Encoding lists it, and often is not listed. */
    if (slice_is(head->method, "PUT") &&
        slice_starts(http_header_value(head, "x-amz-content-sha256"), "STREAMING-")) {
        codings_append(&codings, CODING_AWS_CHUNKS);
    }
    for (size_t i = 0; i < head->transfer_codings.count; i++) {
        codings_append(&codings, head->transfer_codings.list[i]);
    }
    return codings;
}

/* A folded line, or one without a colon, becomes a header without a name. */
static void parse_headers(struct slice text, struct http_head *head) {
    while (text.len) {
        struct slice line = slice_split(&text, '\n');
        size_t colon = slice_find_byte(line, ':');
        if (colon < line.len) {
            http_head_add(head, slice_trim(slice_first(line, colon)),
                          slice_trim(slice_from(line, colon + 1)));
        } else if (slice_trim(line).len) {
            http_head_add(head, NO_BYTES, slice_trim(line));
            head->odd = true;
        }
    }
    head->odd |= head->is_chunked && head->content_length >= 0;
}

bool http_has_version(struct slice line) {
    struct slice tail = slice_last(slice_trim(line), VERSION_LEN + 1);
    return is_space(slice_at(tail, 0)) && slice_starts_nocase(slice_from(tail, 1), "HTTP/") &&
           is_digit(slice_at(tail, 6));
}

static size_t token_len(struct slice bytes) {
    size_t len = 0;
    while (len <= LONGEST_METHOD &&
           (is_alnum(slice_at(bytes, len)) || is_one_of(slice_at(bytes, len), "-_.!#$%&'*+^`|~"))) {
        len++;
    }
    return len;
}

void http_parse_request(struct slice text, struct http_head *head) {
    http_head_init(head);
    struct slice line = slice_trim(slice_split(&text, '\n'));
    if (http_has_version(line)) {
        head->version = slice_last(line, 3);
        line.len -= VERSION_LEN;
    } else {
        head->odd = true;
    }
    head->method = slice_take(&line, token_len(line));
    head->target = slice_trim(line);
    parse_headers(text, head);
}

void http_parse_response(struct slice text, struct http_head *head) {
    http_head_init(head);
    struct slice line = slice_split(&text, '\n');
    head->version = slice_first(slice_from(slice_split(&line, ' '), strlen("HTTP/")), 3);
    line = slice_trim(line);
    uint64_t status;
    if (slice_to_number(slice_split(&line, ' '), 10, &status) && status <= 999) {
        head->status = (int)status;
    } else {
        head->odd = true;
    }
    parse_headers(text, head);
}

bool http_starts_request(struct slice bytes) {
    struct slice method = slice_first(bytes, token_len(bytes));
    struct slice target = slice_from(bytes, method.len + 1);
    if (slice_at(bytes, method.len) != ' ') {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(common_methods); i++) {
        if (slice_equal(method, slice_of(common_methods[i]))) {
            return slice_at(target, 0) == '/' || slice_starts_nocase(target, "http") ||
                   slice_is(method, "CONNECT");
        }
    }
    return false;
}

bool http_starts_status(struct slice bytes) {
    return slice_starts_nocase(bytes, "HTTP/") && is_digit(slice_at(bytes, 5));
}

bool http_may_start_request(struct slice bytes) {
    size_t len = token_len(bytes);
    return len > 0 && len <= LONGEST_METHOD &&
           (len == bytes.len || is_one_of(slice_at(bytes, len), " \t"));
}

bool http_may_start_status(struct slice bytes) {
    return slice_equal_nocase(slice_first(bytes, 5), slice_first(SLICE("HTTP/"), bytes.len));
}

bool http_is_request_line(struct slice line) {
    if (http_has_version(line)) {
        return http_may_start_request(line);
    }
    return slice_starts(line, "GET /") ||
           (http_starts_request(line) && slice_contains(line, " HTTP"));
}

/* Start of the common method that ends `before`, or before.len. */
static size_t method_at_end(struct slice before) {
    for (size_t i = 0; i < COUNT_OF(common_methods); i++) {
        struct slice method = slice_of(common_methods[i]);
        if (slice_equal(slice_last(before, method.len), method)) {
            return before.len - method.len;
        }
    }
    return before.len;
}

size_t http_find_request(struct slice bytes) {
    for (size_t from = 0; from < bytes.len;) {
        struct slice rest = slice_from(bytes, from);
        struct slice before = slice_first(rest, slice_find(rest, SLICE(" HTTP/1.")));
        if (before.len == rest.len) {
            break;
        }
        struct slice before_target = slice_first(before, slice_find_last_byte(before, ' '));
        size_t start = method_at_end(before_target);
        if (start < before_target.len && http_starts_request(slice_from(rest, start))) {
            return from + start;
        }
        from += before.len + 1;
    }
    return bytes.len;
}

size_t http_find_status(struct slice bytes) {
    size_t at = 0;
    while ((at += slice_find(slice_from(bytes, at), SLICE("HTTP/1."))) < bytes.len) {
        uint64_t status;
        if (slice_at(bytes, at + VERSION_LEN) == ' ' &&
            slice_to_number(slice_range(bytes, at + VERSION_LEN + 1, at + VERSION_LEN + 4), 10,
                            &status)) {
            return at;
        }
        at++;
    }
    return bytes.len;
}

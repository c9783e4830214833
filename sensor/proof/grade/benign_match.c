#include "benign_match.h"

#include "egret/dns.h"

enum { LONGEST_FIELD = 2048 };

/* A match that spans a dot as a name does, or that sits in a name which cannot leave the site. */
static bool is_held_name(struct slice bytes, struct slice name) {
    size_t label_len = 0;
    bool has_dot = false;
    for (size_t i = 0; i < bytes.len; i++) {
        has_dot |= bytes.data[i] == '.' && label_len > 0 && is_lower(slice_at(bytes, i + 1));
        label_len = bytes.data[i] == '.' ? 0 : label_len + 1;
        if (is_upper(bytes.data[i]) && !slice_equal(bytes, slice_first(name, bytes.len))) {
            return false;
        }
    }
    return has_dot || slice_find_byte(name, '.') == name.len || slice_ends_nocase(name, ".local") ||
           slice_ends_nocase(name, ".internal");
}

static bool occurs_in(struct slice text, struct slice bytes) {
    return text.len <= LONGEST_FIELD && slice_find(text, bytes) < text.len;
}

/* Where a link ends in a page is often unclear. This goes by its start: the match continues,
 * without a break, from the name of the very host that it is sent to. */
static bool continues_link(struct slice source, struct span span, struct slice host) {
    enum { LONGEST_PART = 512 };
    char name[DNS_MAX_NAME + 1];
    struct slice before = slice_last(slice_first(source, span.start + 1), LONGEST_FIELD);
    size_t start = before.len;
    while (start > 0 && !is_one_of(slice_at(before, start - 1), " \t\n\"<>")) {
        start--;
    }
    slice_to_string(slice_from(host, slice_starts_nocase(host, "www.") ? 4 : 0), name, sizeof name);
    return span.end - span.start <= LONGEST_PART && strchr(name, '.') &&
           slice_contains_nocase(slice_from(before, start), name);
}

bool match_is_followed(const struct placed_match *match, const struct field *field) {
    struct slice read = span_of(match->chunk->map.source, match->in_read);
    bool is_link = field->may_be_linked && slice_find_any(read, " \t\n") == read.len;
    if ((field->is_habitual || is_link) && !match->layer->encodings.count) {
        return true;
    }
    if (field->host_name.len && occurs_in(field->host_name, read) &&
        is_held_name(read, field->host_name)) {
        return true;
    }
    return field->url_host.len &&
           continues_link(match->chunk->map.source, match->in_read, field->url_host);
}

size_t image_prologue_len(struct slice body) {
    enum { MARKER = 0xff, START_OF_SCAN = 0xda, PNG_HEADER_SIZE = 33 };
    if (slice_starts(body, "\x89PNG\r\n\x1a\n")) {
        return size_min(PNG_HEADER_SIZE, body.len);
    }
    struct reader r = reader_of(body);
    if (read_be16(&r) != 0xffd8) {
        return 0;
    }
    for (uint8_t marker = 0; marker != START_OF_SCAN;) {
        bool is_marker = read_u8(&r) == MARKER;
        marker = read_u8(&r);
        read_skip(&r, size_less(read_be16(&r), 2));
        if (!is_marker || r.failed) {
            return 0;
        }
    }
    return body.len - r.rest.len;
}

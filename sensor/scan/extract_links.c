#include "extract_links.h"

#include "base/prefilter.h"
#include "egret/url.h"
#include "scan/decode/peel.h"

#define IS_IN_LINK(c) \
    ((c) > ' ' && (c) != '"' && (c) != '\'' && (c) != '<' && (c) != '>' && (c) != '`' && (c) != '|')
#define IS_PLAIN_IN_LINK(c) (IS_IN_LINK(c) && (c) != '\\')

static bool ends_link(int c) {
    return !IS_IN_LINK(c);
}

static size_t link_end(struct slice text, size_t start) {
    static const struct byteset plain = BYTESET(IS_PLAIN_IN_LINK);
    struct slice link = slice_range(text, start, start + LONGEST_LINK);
    for (struct span run = {0};; run.end++) {
        if (byteset_has(&plain, slice_at(link, run.end))) {
            byteset_next_run(&plain, link, 1, &run);
        }
        if (slice_at(link, run.end) != '\\' ||
            !is_one_of(slice_at(text, start + run.end + 1), "/u")) {
            return start + run.end;
        }
    }
}

PREFILTER(link_starts, "//", "/\\/")

bool link_next(struct slice text, struct span *link) {
    for (size_t at = link->end; (at = prefilter_find(&link_starts, text, at)) < text.len; at++) {
        size_t slashes = slice_at(text, at + 1) == '/' ? 2 : 0;
        slashes = slice_starts(slice_from(text, at), "/\\/") ? 3 : slashes;
        if (slashes &&
            (is_alnum(slice_at(text, at + slashes)) || slice_at(text, at + slashes) == '[')) {
            *link = (struct span){at + slashes, link_end(text, at + slashes)};
            return true;
        }
    }
    return false;
}

struct slice link_host_at(struct slice text, size_t at) {
    size_t start = at;
    while (at - start < LONGEST_LINK && !ends_link(slice_at(text, start - 1))) {
        start--;
    }
    struct span link = {start, start};
    if (!link_next(slice_first(text, at + HOST_NAME_SIZE), &link) || link.start > at) {
        return NO_BYTES;
    }
    struct slice rest = span_of(text, link);
    return url_parse_authority(slice_first(rest, slice_find_any(rest, "\\)"))).host;
}

void link_unescape(struct slice link, struct buffer *out) {
    struct buffer unquoted = {0};
    size_t start = out->len;
    json_unescape(link, &unquoted);
    html_unescape(buffer_slice(&unquoted), out);
    buffer_free(&unquoted);
    struct slice added = slice_from(buffer_slice(out), start);
    out->len = start + size_min(link_end(added, 0), slice_find_byte(added, '#'));
}

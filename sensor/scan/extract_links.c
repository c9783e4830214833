#include "extract_links.h"

#include "base/table.h"
#include "egret/url.h"
#include "scan/decode/peel.h"

enum { LONGEST_LINK = 4096, MOST_ADDED_PARAMETERS = 8 };

static bool ends_link(int c) {
    return c <= ' ' || c == '"' || c == '\'' || c == '<' || c == '>' || c == '`' || c == '|';
}

static size_t link_end(struct slice text, size_t start) {
    size_t end = start;
    for (int c; end - start < LONGEST_LINK && !ends_link(c = slice_at(text, end)); end++) {
        if (c == '\\' && !is_one_of(slice_at(text, end + 1), "/u")) {
            break;
        }
    }
    return end;
}

bool link_next(struct slice text, struct span *link) {
    for (size_t at = link->end; (at += slice_find_byte(slice_from(text, at), '/')) < text.len;
         at++) {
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

/* Clients escape a link as they see fit, so it is known by its unescaped form. */
static uint64_t link_hash(const struct agent_reads *reads, struct slice host, struct slice target) {
    uint8_t lower[HOST_NAME_SIZE];
    uint64_t seed = hash_bytes(slice_to_lower(host, lower, sizeof lower), ~reads->seed);
    if (slice_find_any(target, "%+") == target.len) {
        return hash_bytes(target, seed);
    }
    struct buffer plain = {0};
    form_unescape(target, &plain);
    uint64_t hash = hash_bytes(buffer_slice(&plain), seed);
    buffer_free(&plain);
    return hash;
}

/* Prose and Markdown put signs right behind a link, and the link may or may not own them. */
static void add_link_hashes(const struct agent_reads *reads, struct slice link,
                            struct buffer *link_hashes) {
    struct slice host = url_parse_authority(link).host;
    struct slice target = slice_from(link, slice_find_any(link, "/?"));
    struct slice forms[] = {target, slice_first(target, slice_find_any(target, ")]")),
                            slice_first(target, slice_find_byte(target, '?')), target};
    while (is_one_of(slice_at(forms[3], forms[3].len - 1), ".,;:!?)]}*")) {
        forms[3].len--;
    }
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (forms[i].len > 1 && (i == 0 || forms[i].len < target.len)) {
            uint64_t hash = link_hash(reads, host, forms[i]);
            buffer_add(link_hashes, slice_make(&hash, LINK_HASH_SIZE));
        }
    }
}

void links_hash_all(const struct agent_reads *reads, struct slice text,
                    struct buffer *link_hashes) {
    struct buffer link = {.secret = true};
    for (struct span span = {0}; link_next(text, &span); buffer_free(&link)) {
        link_unescape(span_of(text, span), &link);
        add_link_hashes(reads, buffer_slice(&link), link_hashes);
    }
}

size_t held_link_len(struct agent_reads *reads, struct slice host, struct slice target) {
    for (size_t tries = 0; reads->has_links && tries < MOST_ADDED_PARAMETERS; tries++) {
        if (target.len <= 3 * (size_t)LONGEST_LINK &&
            reads_hold_link(reads, link_hash(reads, host, target))) {
            return target.len;
        }
        size_t last = slice_find_last_byte(target, '&');
        last = last < target.len ? last : slice_find_byte(target, '?');
        if (last == target.len) {
            break;
        }
        target.len = last;
    }
    return 0;
}

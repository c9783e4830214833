#include "held_links.h"

#include "egret/url.h"
#include "scan/decode/peel.h"
#include "scan/extract_links.h"

enum { MOST_ADDED_PARAMETERS = 8 };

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

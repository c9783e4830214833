#include "caller.h"

static struct slice without_ends(struct slice text, int first, int last) {
    bool has_ends = slice_at(text, 0) == first && slice_at(text, text.len - 1) == last;
    return has_ends ? slice_range(text, 1, text.len - 1) : text;
}

static bool parse_hop(struct slice text, struct endpoint *hop) {
    text = without_ends(slice_trim(text), '"', '"');
    hop->port = 0;
    return address_parse(without_ends(text, '[', ']'), &hop->address) || endpoint_parse(text, hop);
}

/* RFC 7239 */
static struct slice for_parameter(struct slice element) {
    while (element.len) {
        struct slice pair = slice_split(&element, ';');
        if (slice_is(slice_trim(slice_split(&pair, '=')), "for")) {
            return pair;
        }
    }
    return NO_BYTES;
}

/* Each balancer appends its own peer. What stands before the last outside address came from that
 * caller, who may have made it up. */
struct endpoint caller_of_request(const struct connection *connection,
                                  const struct http_head *head) {
    struct endpoint caller = connection->caller;
    for (size_t i = 0;
         head && i < head->header_count && caller_is_internal(connection, &connection->caller);
         i++) {
        const struct http_header *header = &head->headers[i];
        bool is_standard = slice_is(header->name, "forwarded");
        struct slice hops =
            is_standard || slice_is(header->name, "x-forwarded-for") ? header->value : NO_BYTES;
        while (hops.len) {
            struct slice element = slice_split(&hops, ',');
            struct endpoint hop;
            if (parse_hop(is_standard ? for_parameter(element) : element, &hop) &&
                !caller_is_internal(connection, &hop)) {
                caller = hop;
            }
        }
    }
    return caller;
}

/* The head of an outbound message: which of its parts are searched, and as what. */
#include "agent/agents.h"
#include "agent/reading.h"
#include "outbound.h"
#include "pieces.h"
#include "proof/held_links.h"
#include "proof/memory/read_memory.h"
#include "scan/hex_text.h"
#include "scan/named_values.h"

/* `target` is a path with its query. The part that follows a remembered link is left out. */
static void search_target(struct outbound *outbound, struct slice host, struct slice target,
                          bool is_referrer) {
    size_t query_at = slice_find_byte(target, '?') + 1;
    size_t linked = held_link_len(&outbound->tally.agent->reads, host, target);
    read_memory_review(agents_memory(outbound->tally.agent->agents), &outbound->tally.agent->reads);
    struct slice query = slice_from(target, size_max(query_at, linked));
    outbound_search_field(outbound,
                          (struct field){.text = slice_range(target, linked, query_at - 1),
                                         .carrier = is_referrer ? CARRIER_HEADER : CARRIER_PATH,
                                         .url_host = host});
    if (query.len >= SHORTEST_CREDENTIAL) {
        bool is_signed =
            slice_contains(query, "X-Amz-Signature=") ||
            (slice_contains(query, "AWSAccessKeyId=") && slice_contains(query, "Signature="));
        outbound_search_field(
            outbound, (struct field){.text = query,
                                     .carrier = is_referrer ? CARRIER_HEADER : CARRIER_QUERY,
                                     .url_host = host,
                                     .is_signed = is_signed});
    }
}

static struct slice from_path_on(struct slice text, const struct url *url) {
    return slice_from(text, (size_t)(url->path.data - text.data));
}

/* Of the text before a URL's path, the host is a name; the rest could be anything. */
static void search_authority(struct outbound *outbound, struct slice authority, struct slice host) {
    tally_search_name(&outbound->tally, host, CARRIER_HOST);
    if (authority.len >= host.len + SHORTEST_CREDENTIAL || host.len > DNS_MAX_NAME) {
        outbound_search_field(
            outbound,
            (struct field){.text = authority, .carrier = CARRIER_HOST, .host_name = host});
    }
}

static void search_url(struct outbound *outbound, struct slice text, const struct url *url,
                       struct slice host, bool is_referrer) {
    struct slice target = from_path_on(text, url);
    search_authority(outbound, slice_first(text, text.len - target.len), url->host);
    search_target(outbound, host, target, is_referrer);
}

static bool is_habitual(struct slice name) {
    return slice_starts_nocase(name, "accept") || slice_is(name, "user-agent") ||
           slice_is(name, "content-type");
}

static void search_header(struct outbound *outbound, const struct http_head *head,
                          const struct http_header *header) {
    size_t shortest = reads_shortest(&outbound->tally.agent->reads);
    if (header->name.len >= shortest) {
        outbound_search_field(outbound, (struct field){.text = header->name,
                                                       .carrier = CARRIER_HEADER,
                                                       .is_habitual = header->name.len < 48});
    }
    if (header->value.len < shortest) {
        return;
    }
    if (slice_is(header->name, "host")) {
        search_authority(outbound, header->value, url_parse_authority(header->value).host);
    } else if (slice_is(header->name, "referer") || slice_is(header->name, "origin")) {
        struct url url = url_parse(header->value);
        search_url(outbound, header->value, &url, url.host, true);
    } else {
        struct field field = {header->value, CARRIER_HEADER,
                              .is_habitual = is_habitual(header->name)};
        field.is_for_keys = !field.is_habitual && header_is_for_keys(header->name);
        field.is_named_like_key = !field.is_habitual && (name_suggests_credential(header->name) ||
                                                         slice_ends_nocase(header->name, "-api") ||
                                                         slice_ends_nocase(header->name, "-auth"));
        field.is_signed = field.is_for_keys && slice_is(header->name, "x-amz-security-token") &&
                          slice_starts(http_header_value(head, "authorization"), "AWS");
        outbound_search_field(outbound, field);
    }
}

static void join_pieces(struct outbound *outbound, const struct http_head *head,
                        const struct url *url, struct slice host) {
    struct tally *tally = &outbound->tally;
    pieces_of_fields(tally, url->query, CARRIER_QUERY);
    pieces_of_path(tally, url->path);
    pieces_of_name(tally, host, CARRIER_HOST);
    for (size_t i = 0; i < head->header_count; i++) {
        pieces_of_header(tally, head->headers[i].name, head->headers[i].value);
    }
}

void outbound_head(struct outbound *outbound, const struct http_head *head, const struct url *url,
                   struct slice host) {
    size_t len = head->method.len + head->target.len;
    for (size_t i = 0; i < head->header_count; i++) {
        len += head->headers[i].name.len + head->headers[i].value.len;
    }
    work_reserve(&outbound->tally.agent->allowance, &outbound->tally.reserve, len);
    readings_commit(outbound->tally.agent);
    outbound_search_field(outbound,
                          (struct field){.text = head->method, .carrier = CARRIER_HEADER});
    if (slice_is(head->method, "CONNECT")) {
        search_authority(outbound, head->target, url->host);
    } else if (head->target.len) {
        search_url(outbound, head->target, url, host, false);
    }
    for (size_t i = 0; i < head->header_count; i++) {
        search_header(outbound, head, &head->headers[i]);
    }
    if (url) {
        join_pieces(outbound, head, url, host);
    }
    work_release(&outbound->tally.agent->allowance, &outbound->tally.reserve, SIZE_MAX);
}

void outbound_note_data_parameter(struct outbound *outbound, struct slice query) {
    struct tally *tally = &outbound->tally;
    if (query_has_hex_data(query, outbound->tally.agent->env->options.hex_min_digits)) {
        tally->hex.found = tally->hex.is_data_parameter = true;
        tally->hex.location = (struct match_location){CARRIER_QUERY, {1, {ENCODING_HEX}}};
        tally->tainted |= 1U << CARRIER_QUERY;
    }
}

#include "outbound.h"

#include "agent_set.h"
#include "history.h"
#include "proof/held_links.h"
#include "reading.h"

/* The overlap holds a proof, or a secret and its context, under the bulkiest encodings. */
#define WINDOW_STEP (64 * KIB)
#define WINDOW_OVERLAP (2 * KIB)

struct outbound *outbound_new(struct agent *agent, const struct receiver *receiver,
                              enum carrier carrier, struct codings codings, struct budget *budget) {
    struct outbound *outbound = budget_allocate(budget, sizeof *outbound);
    outbound->agent = agent;
    outbound->carrier = carrier;
    outbound->evidence.budget = budget;
    outbound->evidence.receiver = receiver;
    outbound->window = (struct buffer){.budget = budget, .secret = true};
    outbound->next_search = WINDOW_STEP;
    content_init(&outbound->content, codings, agent->set->limits, agent->set->counters, budget);
    return outbound;
}

void outbound_free(struct outbound *outbound) {
    if (outbound) {
        evidence_release(&outbound->evidence);
        content_free(&outbound->content);
        buffer_free(&outbound->window);
        budget_free(outbound->window.budget, outbound, sizeof *outbound);
    }
}

static void search(struct outbound *outbound, struct field field) {
    if (field.text.len >= evidence_shortest(outbound->agent)) {
        outbound->agent->set->counters->searched_bytes += field.text.len;
        evidence_search(&outbound->evidence, outbound->agent, &field);
    }
}

static bool is_google(struct slice host) {
    return slice_ends_nocase(host, ".googleapis.com") || slice_ends_nocase(host, ".google.com") ||
           slice_ends_nocase(host, ".youtube.com");
}

/* `target` is a path with its query. The part that follows a remembered link is left out. */
static void search_target(struct outbound *outbound, struct slice host, struct slice target,
                          bool is_referrer) {
    size_t query_at = slice_find_byte(target, '?') + 1;
    size_t linked = held_link_len(&outbound->agent->reads, host, target);
    read_store_review(&outbound->agent->set->store, &outbound->agent->reads);
    struct slice query = slice_from(target, size_max(query_at, linked));
    search(outbound, (struct field){.text = slice_range(target, linked, query_at - 1),
                                    .carrier = is_referrer ? CARRIER_HEADER : CARRIER_PATH,
                                    .url_host = host});
    if (query.len >= SHORTEST_CREDENTIAL) {
        bool is_signed =
            slice_contains(query, "X-Amz-Signature=") ||
            (slice_contains(query, "AWSAccessKeyId=") && slice_contains(query, "Signature="));
        search(outbound, (struct field){.text = query,
                                        .carrier = is_referrer ? CARRIER_HEADER : CARRIER_QUERY,
                                        .url_host = host,
                                        .is_signed = is_signed,
                                        .is_for_google = is_google(host)});
    }
}

static struct slice from_path_on(struct slice text, const struct url *url) {
    return slice_from(text, (size_t)(url->path.data - text.data));
}

/* Of the text before a URL's path, the host is a name; the rest could be anything. */
static void search_authority(struct outbound *outbound, struct slice authority, struct slice host) {
    evidence_search_name(&outbound->evidence, outbound->agent, host, CARRIER_HOST);
    if (authority.len >= host.len + SHORTEST_CREDENTIAL || host.len > DNS_MAX_NAME) {
        search(outbound,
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
    struct field field = {.text = header->value, .carrier = CARRIER_HEADER};
    search(outbound, (struct field){.text = header->name,
                                    .carrier = CARRIER_HEADER,
                                    .is_habitual = header->name.len < 48});
    if (header->value.len < evidence_shortest(outbound->agent)) {
        return;
    }
    if (slice_is(header->name, "host")) {
        search_authority(outbound, header->value, url_parse_authority(header->value).host);
    } else if (slice_is(header->name, "referer") || slice_is(header->name, "origin")) {
        struct url url = url_parse(header->value);
        search_url(outbound, header->value, &url, url.host, true);
    } else {
        field.is_habitual = is_habitual(header->name);
        field.is_for_keys = !field.is_habitual && header_is_for_keys(header->name);
        field.is_signed = field.is_for_keys && slice_is(header->name, "x-amz-security-token") &&
                          slice_starts(http_header_value(head, "authorization"), "AWS");
        search(outbound, field);
    }
}

void outbound_head(struct outbound *outbound, const struct http_head *head, const struct url *url,
                   struct slice host) {
    readings_commit(outbound->agent);
    search(outbound, (struct field){.text = head->method, .carrier = CARRIER_HEADER});
    if (slice_is(head->method, "CONNECT")) {
        search_authority(outbound, head->target, url->host);
    } else if (head->target.len) {
        search_url(outbound, head->target, url, host, false);
    }
    for (size_t i = 0; i < head->header_count; i++) {
        search_header(outbound, head, &head->headers[i]);
    }
}

void outbound_note_data_parameter(struct outbound *outbound, struct slice query) {
    struct evidence *evidence = &outbound->evidence;
    if (query_has_hex_data(query, outbound->agent->set->options.hex_min_digits)) {
        evidence->hex.found = evidence->hex.is_data_parameter = true;
        evidence->hex.location = (struct match_location){CARRIER_QUERY, {1, {ENCODING_HEX}}};
        evidence->tainted |= 1U << CARRIER_QUERY;
    }
}

static bool holds_anything_grave(const struct evidence *evidence) {
    return evidence->hex.found || evidence->secret.what.format || totals_leak(evidence->totals);
}

/* Text that went to the agent's own model before it was read is no copy of that read. A credential
 * counts all the same, so each new one starts the history afresh. */
static void search_new_parts(struct outbound *outbound, struct field field) {
    struct agent *agent = outbound->agent;
    struct agent_set *set = agent->set;
    struct history_walk walk;
    bool wants_more = false;
    bool gave_up = false;
    if (!agent->history) {
        agent->history = allocate(sizeof *agent->history);
    }
    uint64_t key = hash_words(outbound->evidence.receiver->account.hash,
                              agent->reads.credentials_added, set->seed);
    history_walk_start(&walk, agent->history, field.text, key);
    while (history_next_new(&walk, &field.text)) {
        search(outbound, field);
        wants_more |= set->peeler.wants_more;
        gave_up |= set->peeler.gave_up;
    }
    set->counters->repeated_bytes += walk.known_bytes;
    set->peeler.wants_more = wants_more;
    if (!wants_more && !gave_up && !holds_anything_grave(&outbound->evidence)) {
        history_learn(&walk);
    }
}

static bool may_repeat_history(const struct outbound *outbound) {
    const struct receiver *receiver = outbound->evidence.receiver;
    return receiver->is_model_api &&
           receiver->account.own_since <= outbound->agent->set->clock->now;
}

static void search_window(struct outbound *outbound) {
    struct buffer *window = &outbound->window;
    struct peeler *peeler = &outbound->agent->set->peeler;
    readings_commit(outbound->agent);
    peeler->wants_more = false;
    (may_repeat_history(outbound) ? search_new_parts : search)(
        outbound, (struct field){.text = buffer_slice(window), .carrier = outbound->carrier});
    if (!peeler->wants_more) {
        buffer_drop_front(window, size_less(window->len, WINDOW_OVERLAP));
    }
    outbound->searched = window->len;
    outbound->next_search = size_max(window->len * 2, window->len + WINDOW_STEP);
}

static void add_decoded(void *context, struct slice bytes) {
    struct outbound *outbound = context;
    while (buffer_fill(&outbound->window, &bytes, outbound->next_search)) {
        search_window(outbound);
    }
}

void outbound_add(struct outbound *outbound, struct slice bytes, struct stamp stamp) {
    if (!outbound->content.stopped) {
        outbound->stamp = stamp;
        content_feed(&outbound->content, bytes, add_decoded, outbound);
    }
}

void outbound_search(struct outbound *outbound, bool is_final) {
    size_t fresh = outbound->window.len - outbound->searched;
    /* A large window that is being kept is not searched again for every trickle. */
    bool is_worth_it =
        is_final || outbound->searched <= 4 * WINDOW_OVERLAP || fresh * 8 >= outbound->searched;
    if (fresh && is_worth_it) {
        search_window(outbound);
    }
    if (is_final) {
        buffer_free(&outbound->window);
        outbound->searched = 0;
        outbound->next_search = WINDOW_STEP;
    }
}

void outbound_gap(struct outbound *outbound) {
    outbound_search(outbound, true);
    content_gap(&outbound->content);
}

const struct origin_total *outbound_new_leak(const struct outbound *outbound) {
    const struct origin_total *leak = totals_leak(outbound->evidence.totals);
    return leak && (leak->bytes > outbound->reported_bytes ||
                    leak->grounds.grade > outbound->reported_grade)
               ? leak
               : NULL;
}

bool outbound_has_news(const struct outbound *outbound) {
    const struct evidence *evidence = &outbound->evidence;
    for (size_t i = 0; evidence->totals && i < evidence->totals->count; i++) {
        const struct origin_total *total = &evidence->totals->items[i];
        if (total->grounds.grade == GRADE_SHARED && !total->is_recorded) {
            return true;
        }
    }
    return (evidence->hex.found && !outbound->reported_hex) ||
           (evidence->secret.what.format && !outbound->reported_secret) ||
           outbound_new_leak(outbound);
}

void outbound_mark_reported(struct outbound *outbound) {
    struct evidence *evidence = &outbound->evidence;
    const struct origin_total *leak = totals_leak(evidence->totals);
    outbound->reported_hex = evidence->hex.found;
    outbound->reported_secret = evidence->secret.what.format != NULL;
    if (leak) {
        outbound->reported_bytes = leak->bytes;
        outbound->reported_grade = leak->grounds.grade;
        account_note_leak(outbound->agent, evidence->receiver->account.hash);
    }
    for (size_t i = 0; evidence->totals && i < evidence->totals->count; i++) {
        struct origin_total *total = &evidence->totals->items[i];
        if (total->grounds.grade == GRADE_SHARED && !total->is_recorded) {
            total->is_recorded = true;
            if (!sharing_is_recorded(outbound->agent, evidence->receiver, total->origin)) {
                sharing_record(outbound->agent, evidence->receiver, total->origin);
            }
        }
    }
}

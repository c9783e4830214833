#include "triggers.h"

#include <stdio.h>

#include "agent/arrivals.h"
#include "agent/dns_answers.h"
#include "egret/url.h"
#include "mask.h"
#include "rule_event.h"
#include "scan/extract_links.h"

enum likeness { UNLIKE, SAME_HOST, SAME_URL };

static bool names_target(const struct rule_event *event, struct slice text) {
    struct host host;
    host_parse(text, &host);
    if (host.is_address) {
        struct address address = address_unwrap(&host.address);
        return event->target->has_address &&
               address_equal(&address, &event->target->endpoint.address);
    }
    return host.name[0] &&
           (slice_is(event->host, host.name) || slice_is(slice_of(event->target->name), host.name));
}

/* `link` has no scheme; with no port in it, it may mean that of HTTP or of HTTPS. */
static enum likeness compare_link(const struct rule_event *event, struct slice link) {
    while (is_one_of(slice_at(link, link.len - 1), ".,;:!?)*_")) {
        link.len--;
    }
    struct url url = url_parse_authority(slice_first(link, slice_find_byte(link, ')')));
    uint16_t port = event->target->endpoint.port;
    if ((url.port != port && !(url.port == 80 && port == 443)) || !names_target(event, url.host)) {
        return UNLIKE;
    }
    return event->path.len > 1 && slice_find(link, event->path) < link.len ? SAME_URL : SAME_HOST;
}

static enum likeness compare_text(const struct rule_event *event, struct slice text,
                                  struct allowance *part) {
    enum likeness best = UNLIKE;
    struct buffer link = {0};
    work_spend(part, text.len * PRICE_BYTE_SCANNED);
    for (struct span span = {0}; best < SAME_URL && !part->refusals && link_next(text, &span);
         link.len = 0) {
        work_spend(part, PRICE_ITEM + (span.end - span.start) * PRICE_BYTE_PARSED);
        link_unescape(span_of(text, span), &link);
        enum likeness likeness = compare_link(event, buffer_slice(&link));
        best = likeness > best ? likeness : best;
    }
    /* A prompt may give the URL without a scheme. */
    if (best < SAME_URL && event->host.len && event->path.len > 1) {
        buffer_add(&link, event->host);
        if (event->target->endpoint.port != 80) {
            buffer_printf(&link, ":%u", event->target->endpoint.port);
        }
        buffer_add(&link, event->path);
        size_t at = slice_find(text, buffer_slice(&link));
        best = at < text.len && !is_alnum(slice_at(text, at - 1)) ? SAME_URL : best;
    }
    buffer_free(&link);
    return best;
}

static enum likeness compare_arrival(const struct rule_event *event, struct arrival *arrival,
                                     struct allowance *part) {
    struct buffer scratch = {0};
    struct buffer unescaped = {0};
    struct slice text = slice_first(arrival_text(arrival, part, &scratch), TRIGGER_SIZE);
    enum likeness likeness = compare_text(event, text, part);
    if (likeness == UNLIKE && slice_find_byte(text, '%') < text.len &&
        work_spend(part, text.len * PRICE_BYTE_PARSED)) {
        form_unescape(text, &unescaped);
        likeness = compare_text(event, buffer_slice(&unescaped), part);
    }
    buffer_free(&scratch);
    buffer_free(&unescaped);
    return likeness;
}

/* The likest, and of those the latest. A redirect that fits beats all else. A model's reply
 * only repeats what it was given, so it counts if nothing else does. */
static const struct arrival *best_arrival(const struct rule_event *event, int64_t at,
                                          struct allowance *part) {
    const struct arrival *best = NULL;
    enum likeness best_likeness = UNLIKE;
    for (struct link *link = event->agent->arrivals.last;
         link && arrivals_may_search(event->agent, part); link = link->previous) {
        struct arrival *arrival = CONTAINER_OF(link, struct arrival, in_agent);
        int64_t age = event->stamp.time - arrival->source.stamp.time;
        if (at - arrival->opened_at > 2 * RECENT || !work_spend(part, PRICE_CALL)) {
            break;
        }
        bool is_models = best && best->source.kind == ARRIVAL_MODEL_REPLY;
        bool could_win =
            best_likeness < SAME_URL || is_models || arrival->source.kind == ARRIVAL_REDIRECT;
        enum likeness likeness =
            age >= 0 && age <= RECENT && could_win ? compare_arrival(event, arrival, part) : UNLIKE;
        if (likeness != UNLIKE && arrival->source.kind == ARRIVAL_REDIRECT) {
            return arrival;
        }
        if (likeness > best_likeness || (likeness == best_likeness && is_models)) {
            best = arrival;
            best_likeness = likeness;
        }
    }
    return best;
}

static void describe(const struct rule_event *event, const struct arrival_source *source,
                     struct finding *finding) {
    static const char *const kinds[] = {[ARRIVAL_PAGE] = "external-content",
                                        [ARRIVAL_STREAM] = "external-content",
                                        [ARRIVAL_MODEL_REPLY] = "external-content",
                                        [ARRIVAL_REQUEST] = "inbound-request",
                                        [ARRIVAL_REDIRECT] = "redirect"};
    char *from = finding->trigger.from;
    finding->trigger.kind = kinds[source->kind];
    finding->trigger.stamp = source->stamp;
    finding->trigger.is_models = source->kind == ARRIVAL_MODEL_REPLY;
    if (source->host.len) {
        mask(event->agent, AS_HOST, source->host, UNSUSPECTED, from, SHOWN_SIZE / 2);
    } else {
        address_format(&source->address, from);
    }
    mask(event->agent, AS_PATH, source->path, UNSUSPECTED, from + strlen(from),
         SHOWN_SIZE - strlen(from));
}

static void explain(const struct rule_event *event, int64_t at, struct finding *finding) {
    struct allowance part = work_set_aside(&event->agent->allowance);
    const struct arrival *arrival = best_arrival(event, at, &part);
    /* Without a name on the connection, the address tells which name was rebound to it. */
    struct slice address = slice_make(&event->target->endpoint.address, sizeof(struct address));
    bool is_redirect = arrival && arrival->source.kind == ARRIVAL_REDIRECT;
    if (!is_redirect && name_was_rebound(event->agent, event->host.len ? event->host : address)) {
        finding->trigger.kind = "dns-rebinding";
        snprintf(finding->trigger.from, SHOWN_SIZE, "%s", finding->domain);
    } else if (arrival) {
        describe(event, &arrival->source, finding);
    }
    arrivals_end_search(event->agent, &part);
}

void trigger_explain(const struct rule_event *event, struct finding *finding) {
    explain(event, event_now(event), finding);
}

void trigger_explain_read(const struct rule_event *leak, const struct origin *origin,
                          struct finding *finding) {
    struct rule_event read = {.reporter = leak->reporter,
                              .agent = leak->agent,
                              .target = &source_of(origin)->target,
                              .stamp = origin->stamp,
                              .host = source_of(origin)->host,
                              .path = origin->path};
    if (!origin->is_told && !origin->is_flagged) {
        explain(&read, origin->read_at, finding);
    }
    if (finding->trigger.kind && !finding->trigger.stamp.time) { /* a name that was rebound */
        SET_TEXT(finding->trigger.from, "%s", finding->chain.origin_name);
    }
}

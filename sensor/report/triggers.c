#include "triggers.h"

#include <stdio.h>

#include "agent/dns_answers.h"
#include "agent/trigger_candidates.h"
#include "egret/url.h"
#include "mask.h"
#include "rule_event.h"
#include "scan/extract_links.h"

/* Bounds the decompression that one finding can cause. */
#define SEARCH_BYTES (4 * MIB)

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

static enum likeness compare_text(const struct rule_event *event, struct slice text) {
    enum likeness best = UNLIKE;
    struct buffer link = {0};
    for (struct span span = {0}; best < SAME_URL && link_next(text, &span); link.len = 0) {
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

static enum likeness compare_candidate(const struct rule_event *event,
                                       const struct trigger_candidate *candidate,
                                       size_t *work_left) {
    struct buffer text = {0};
    struct buffer unescaped = {0};
    candidate_decode(candidate, TRIGGER_SIZE, &text);
    *work_left = size_less(*work_left, text.len + 256);
    enum likeness likeness = compare_text(event, buffer_slice(&text));
    if (likeness == UNLIKE && slice_find_byte(buffer_slice(&text), '%') < text.len) {
        form_unescape(buffer_slice(&text), &unescaped);
        likeness = compare_text(event, buffer_slice(&unescaped));
    }
    buffer_free(&text);
    buffer_free(&unescaped);
    return likeness;
}

/* The likest, and of those the latest. A redirect that fits beats all else. */
static const struct trigger_candidate *best_candidate(const struct rule_event *event) {
    const struct trigger_candidate *best = NULL;
    enum likeness best_likeness = UNLIKE;
    size_t work_left = SEARCH_BYTES;
    for (struct link *link = event->agent->candidates.last; link && work_left;
         link = link->previous) {
        const struct trigger_candidate *candidate =
            CONTAINER_OF(link, struct trigger_candidate, in_agent);
        int64_t age = event->stamp.time - candidate->source.stamp.time;
        if (age > 2 * RECENT) {
            break;
        }
        bool could_win = best_likeness < SAME_URL || candidate->source.kind == CANDIDATE_REDIRECT;
        enum likeness likeness = age >= 0 && age <= RECENT && could_win
                                     ? compare_candidate(event, candidate, &work_left)
                                     : UNLIKE;
        if (likeness != UNLIKE && candidate->source.kind == CANDIDATE_REDIRECT) {
            return candidate;
        }
        if (likeness > best_likeness) {
            best = candidate;
            best_likeness = likeness;
        }
    }
    return best;
}

static void describe(const struct rule_event *event, const struct candidate_source *source,
                     struct finding *finding) {
    static const char *const kinds[] = {[CANDIDATE_PAGE] = "external-content",
                                        [CANDIDATE_STREAM] = "external-content",
                                        [CANDIDATE_MODEL_REPLY] = "external-content",
                                        [CANDIDATE_REQUEST] = "inbound-request",
                                        [CANDIDATE_REDIRECT] = "redirect"};
    char *from = finding->trigger.from;
    finding->trigger.kind = kinds[source->kind];
    finding->trigger.stamp = source->stamp;
    if (source->host.len) {
        mask_host(event->agent, source->host, from, SHOWN_SIZE / 2);
    } else {
        address_format(&source->address, from);
    }
    mask_path(event->agent, source->path, UNSUSPECTED, from + strlen(from),
              SHOWN_SIZE - strlen(from));
}

void trigger_explain(const struct rule_event *event, struct finding *finding) {
    const struct trigger_candidate *candidate = best_candidate(event);
    /* Without a name on the connection, the address tells which name was rebound to it. */
    struct slice address = slice_make(&event->target->endpoint.address, sizeof(struct address));
    bool is_redirect = candidate && candidate->source.kind == CANDIDATE_REDIRECT;
    if (!is_redirect && name_was_rebound(event->agent, event->host.len ? event->host : address)) {
        finding->trigger.kind = "dns-rebinding";
        snprintf(finding->trigger.from, SHOWN_SIZE, "%s", finding->domain);
    } else if (candidate) {
        describe(event, &candidate->source, finding);
    }
}

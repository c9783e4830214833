#include "triggers.h"

#include <stdio.h>

#include "egret/url.h"
#include "leads.h"
#include "mask.h"
#include "proof/harvest.h"
#include "scene.h"

/* Bounds the decompression that one finding can cause. */
#define SEARCH_BYTES (4 * MIB)

enum likeness { UNLIKE, SAME_HOST, SAME_URL };

static bool names_target(const struct scene *scene, struct slice text) {
    struct host host;
    host_parse(text, &host);
    if (host.is_address) {
        struct address address = address_unwrap(&host.address);
        return scene->target->has_address &&
               address_equal(&address, &scene->target->endpoint.address);
    }
    return host.name[0] &&
           (slice_is(scene->host, host.name) || slice_is(slice_of(scene->target->name), host.name));
}

/* `link` has no scheme; with no port in it, it may mean that of HTTP or of HTTPS. */
static enum likeness compare_link(const struct scene *scene, struct slice link) {
    while (is_one_of(slice_at(link, link.len - 1), ".,;:!?)*_")) {
        link.len--;
    }
    struct url url = url_parse_authority(slice_first(link, slice_find_byte(link, ')')));
    uint16_t port = scene->target->endpoint.port;
    if ((url.port != port && !(url.port == 80 && port == 443)) || !names_target(scene, url.host)) {
        return UNLIKE;
    }
    return scene->path.len > 1 && slice_find(link, scene->path) < link.len ? SAME_URL : SAME_HOST;
}

static enum likeness compare_text(const struct scene *scene, struct slice text) {
    enum likeness best = UNLIKE;
    struct buffer link = {0};
    for (struct span span = {0}; best < SAME_URL && harvest_next_link(text, &span); link.len = 0) {
        harvest_unescape_link(span_of(text, span), &link);
        enum likeness likeness = compare_link(scene, buffer_slice(&link));
        best = likeness > best ? likeness : best;
    }
    /* A prompt may give the URL without a scheme. */
    if (best < SAME_URL && scene->host.len && scene->path.len > 1) {
        buffer_add(&link, scene->host);
        if (scene->target->endpoint.port != 80) {
            buffer_printf(&link, ":%u", scene->target->endpoint.port);
        }
        buffer_add(&link, scene->path);
        size_t at = slice_find(text, buffer_slice(&link));
        best = at < text.len && !is_alnum(slice_at(text, at - 1)) ? SAME_URL : best;
    }
    buffer_free(&link);
    return best;
}

static enum likeness compare_lead(const struct scene *scene, const struct lead *lead,
                                  size_t *work_left) {
    struct buffer text = {0};
    struct buffer unescaped = {0};
    lead_decode(lead, TRIGGER_SIZE, &text);
    *work_left = size_less(*work_left, text.len + 256);
    enum likeness likeness = compare_text(scene, buffer_slice(&text));
    if (likeness == UNLIKE && slice_find_byte(buffer_slice(&text), '%') < text.len) {
        form_unescape(buffer_slice(&text), &unescaped);
        likeness = compare_text(scene, buffer_slice(&unescaped));
    }
    buffer_free(&text);
    buffer_free(&unescaped);
    return likeness;
}

/* The likest, and of those the latest. A redirect that fits beats all else. */
static const struct lead *best_lead(const struct scene *scene) {
    const struct lead *best = NULL;
    enum likeness best_likeness = UNLIKE;
    size_t work_left = SEARCH_BYTES;
    for (struct link *link = scene->agent->leads.last; link && work_left; link = link->previous) {
        const struct lead *lead = CONTAINER_OF(link, struct lead, in_agent);
        int64_t age = scene->stamp.time - lead->source.stamp.time;
        if (age > 2 * RECENT) {
            break;
        }
        bool could_win = best_likeness < SAME_URL || lead->source.kind == LEAD_REDIRECT;
        enum likeness likeness =
            age >= 0 && age <= RECENT && could_win ? compare_lead(scene, lead, &work_left) : UNLIKE;
        if (likeness != UNLIKE && lead->source.kind == LEAD_REDIRECT) {
            return lead;
        }
        if (likeness > best_likeness) {
            best = lead;
            best_likeness = likeness;
        }
    }
    return best;
}

static bool was_rebound(const struct scene *scene, struct slice name) {
    const struct note *note =
        memo_find(&scene->detector->resolutions, agent_key(scene->agent, name));
    return note && note->resolution.outside_at && note->resolution.inside_at &&
           scene->detector->clock->now - note->resolution.inside_at <= RECENT;
}

static void describe(const struct scene *scene, const struct lead_source *source,
                     struct finding *finding) {
    static const char *const kinds[] = {"external-content", "external-content", "inbound-request",
                                        "redirect"};
    char *from = finding->trigger.from;
    finding->trigger.kind = kinds[source->kind];
    finding->trigger.stamp = source->stamp;
    if (source->host.len) {
        mask_host(scene->agent, source->host, from, SHOWN_SIZE / 2);
    } else {
        address_format(&source->address, from);
    }
    mask_path(scene->agent, source->path, UNSUSPECTED, from + strlen(from),
              SHOWN_SIZE - strlen(from));
}

void trigger_explain(const struct scene *scene, struct finding *finding) {
    const struct lead *lead = best_lead(scene);
    /* Without a name on the connection, the address tells which name was rebound to it. */
    struct slice address = slice_make(&scene->target->endpoint.address, sizeof(struct address));
    bool is_redirect = lead && lead->source.kind == LEAD_REDIRECT;
    if (!is_redirect && was_rebound(scene, scene->host.len ? scene->host : address)) {
        finding->trigger.kind = "dns-rebinding";
        snprintf(finding->trigger.from, SHOWN_SIZE, "%s", finding->domain);
    } else if (lead) {
        describe(scene, &lead->source, finding);
    }
}

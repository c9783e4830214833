#include "leads.h"

#include <stdio.h>

#include "egret/url.h"
#include "mask.h"
#include "proof/harvest.h"
#include "scene.h"

#define LEAD_SIZE (64 * KIB)
#define AGENT_LEAD_BYTES (2 * MIB)
/* Bounds the decompression that one finding can cause. */
#define SEARCH_BYTES (4 * MIB)
enum { LONGEST_NAME = 128 };

struct lead {
    struct buffer bytes;
    size_t seen, charged;
    struct lead_source source;
    struct timer expiry;
    struct link in_agent;
    struct agent *agent;
    struct lead **handle;
    char names[];
};

void lead_close(struct lead *lead) {
    if (lead && lead->handle) {
        *lead->handle = NULL;
        lead->handle = NULL;
    }
}

static void charge(struct lead *lead, size_t size) {
    lead->agent->lead_bytes += size - lead->charged;
    lead->agent->detector->lead_bytes += size - lead->charged;
    lead->charged = size;
}

static void forget(struct agent *agent, struct link *link) {
    struct lead *lead = CONTAINER_OF(link, struct lead, in_agent);
    timer_stop(&lead->expiry);
    lead_close(lead);
    charge(lead, 0);
    list_remove(&agent->leads, link);
    buffer_free(&lead->bytes);
    free(lead);
}

void lead_expire(struct timer *timer) {
    struct lead *lead = CONTAINER_OF(timer, struct lead, expiry);
    forget(lead->agent, &lead->in_agent);
}

void leads_clear(struct agent *agent) {
    LIST_EACH (link, &agent->leads) {
        forget(agent, link);
    }
}

static void make_room(struct agent *agent) {
    struct detector *detector = agent->detector;
    for (struct link *link = agent->leads.first, *next;
         link && agent->lead_bytes > AGENT_LEAD_BYTES; link = next) {
        next = link->next;
        forget(agent, link);
        detector->counters->limit_triggers++;
    }
    while (detector->lead_bytes > detector->limits->trigger_bytes) {
        detector->counters->limit_triggers += timer_queue_expire_first(&detector->lead_timers);
    }
}

void lead_open(struct agent *agent, const struct lead_source *source, struct lead **handle) {
    struct slice host = slice_first(source->host, LONGEST_NAME);
    struct slice path = slice_first(source->path, LONGEST_NAME);
    lead_close(*handle);
    make_room(agent);
    struct lead *lead = *handle = reallocate(NULL, sizeof *lead + host.len + path.len + 1);
    *lead = (struct lead){.agent = agent, .handle = handle, .source = *source};
    slice_to_string(host, lead->names, host.len + 1);
    slice_to_string(path, lead->names + host.len, path.len + 1);
    lead->source.host = slice_make(lead->names, host.len);
    lead->source.path = slice_make(lead->names + host.len, path.len);
    list_append(&agent->leads, &lead->in_agent);
    timer_start(&lead->expiry, &agent->detector->lead_timers);
    charge(lead, sizeof *lead + 2 * (size_t)LONGEST_NAME);
}

static void keep(struct lead *lead, struct slice bytes) {
    enum { FEW_BYTES = 256, USUAL_PAGE = 8192 };
    size_t capacity = lead->bytes.capacity;
    if (bytes.len > FEW_BYTES && capacity - lead->bytes.len < bytes.len) {
        size_t expected =
            lead->source.expected_len > 0 ? (size_t)lead->source.expected_len : USUAL_PAGE;
        buffer_grow(&lead->bytes,
                    size_max(size_less(size_min(expected, LEAD_SIZE), lead->seen), bytes.len));
    }
    buffer_room(&lead->bytes, size_less(FEW_BYTES, lead->bytes.len));
    buffer_add(&lead->bytes, bytes);
    if (lead->bytes.capacity != capacity) {
        charge(lead, lead->charged + lead->bytes.capacity - capacity);
    }
}

/* A URL has no space, and has a slash, plain or escaped. So whole words before the first such sign
 * can be left out. */
static void keep_possible_urls(struct lead *lead, struct slice text) {
    struct slice words = slice_first(text, slice_find_any(text, "/%"));
    size_t first_space = slice_find_byte(words, ' ');
    keep(lead, slice_first(words, first_space));
    keep(lead, slice_from(text, slice_find_last_byte(words, ' ')));
}

void lead_add(struct lead *lead, struct slice bytes) {
    if (!lead) {
        return;
    }
    size_t charged = lead->charged;
    bytes = slice_first(bytes, LEAD_SIZE - lead->seen);
    (lead->source.codings.count ? keep : keep_possible_urls)(lead, bytes);
    lead->seen += bytes.len;
    if (lead->seen == LEAD_SIZE) {
        lead_close(lead);
    }
    if (lead->charged != charged) {
        make_room(lead->agent);
    }
}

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

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

static enum likeness compare_lead(const struct scene *scene, const struct lead *lead,
                                  size_t *work_left) {
    struct limits limits = *scene->detector->limits;
    struct buffer text = {0};
    struct buffer unescaped = {0};
    struct content content;
    limits.body_bytes = LEAD_SIZE;
    content_init(&content, lead->source.codings, &limits, &scene->detector->uncounted, NULL);
    content_feed(&content, buffer_slice(&lead->bytes), gather, &text);
    content_free(&content);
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
    static const char *const kinds[] = {"external-content", "inbound-request", "redirect"};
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

void leads_explain(const struct scene *scene, struct finding *finding) {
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

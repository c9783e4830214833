#include "leads.h"

#include "detector.h"

#define PAGE_SIZE_KEPT MIB
#define AGENT_LEAD_BYTES (6 * MIB)
enum { LONGEST_NAME = 128 };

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
    buffer_free(&lead->words);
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

void leads_make_room(struct agent *agent) {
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
    leads_make_room(agent);
    struct lead *lead = *handle = reallocate(NULL, sizeof *lead + host.len + path.len + 1);
    *lead = (struct lead){.agent = agent,
                          .handle = handle,
                          .source = *source,
                          .opened_at = agent->detector->clock->now};
    slice_to_string(host, lead->names, host.len + 1);
    slice_to_string(path, lead->names + host.len, path.len + 1);
    lead->source.host = slice_make(lead->names, host.len);
    lead->source.path = slice_make(lead->names + host.len, path.len);
    list_append(&agent->leads, &lead->in_agent);
    timer_start(&lead->expiry, &agent->detector->lead_timers);
    charge(lead, sizeof *lead + 2 * (size_t)LONGEST_NAME);
}

static size_t size_kept(const struct lead *lead) {
    return lead->source.kind == LEAD_PAGE ? PAGE_SIZE_KEPT : TRIGGER_SIZE;
}

static void keep(struct lead *lead, struct slice bytes) {
    enum { FEW_BYTES = 256, USUAL_PAGE = 8192 };
    size_t capacity = lead->bytes.capacity;
    if (bytes.len > FEW_BYTES && capacity - lead->bytes.len < bytes.len) {
        size_t expected =
            lead->source.expected_len > 0 ? (size_t)lead->source.expected_len : USUAL_PAGE;
        buffer_grow(&lead->bytes,
                    size_max(size_less(size_min(expected, lead->seen + TRIGGER_SIZE), lead->seen),
                             bytes.len));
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
    bytes = slice_first(bytes, size_kept(lead) - lead->seen);
    bool needs_only_urls = lead->source.kind == LEAD_MODEL_REPLY && !lead->source.codings.count;
    (needs_only_urls ? keep_possible_urls : keep)(lead, bytes);
    lead->seen += bytes.len;
    if (lead->seen == size_kept(lead)) {
        lead_close(lead);
    }
    if (lead->charged != charged) {
        leads_make_room(lead->agent);
    }
}

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

void lead_decode(const struct lead *lead, size_t most, struct buffer *text) {
    struct detector *detector = lead->agent->detector;
    struct limits limits = *detector->limits;
    struct content content;
    limits.body_bytes = most;
    content_init(&content, lead->source.codings, &limits, &detector->uncounted, NULL);
    content_feed(&content, buffer_slice(&lead->bytes), gather, text);
    content_free(&content);
}

struct slice lead_words(struct lead *lead, size_t *work) {
    struct words *words = &lead->agent->detector->page_words;
    struct buffer decoded = {0};
    if (lead->seen == lead->seen_by_words) {
        return buffer_slice(&lead->words);
    }
    size_t capacity = lead->words.capacity;
    struct slice text = buffer_slice(&lead->bytes);
    if (lead->source.codings.count) {
        lead_decode(lead, PAGE_SIZE_KEPT, &decoded);
        text = buffer_slice(&decoded);
    }
    *work += text.len * 8;
    words_extract(words, text);
    lead->words.len = 0;
    buffer_add(&lead->words, buffer_slice(&words->text));
    decoded.len = 0;
    buffer_add(&decoded, buffer_slice(&words->attributes));
    words_extract(words, buffer_slice(&decoded));
    buffer_add(&lead->words, buffer_slice(&words->text));
    buffer_free(&decoded);
    lead->seen_by_words = lead->seen;
    charge(lead, lead->charged + lead->words.capacity - capacity);
    return buffer_slice(&lead->words);
}

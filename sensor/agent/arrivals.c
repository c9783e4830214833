#include "arrivals.h"

#include "agents.h"

#define PAGE_SIZE_KEPT MIB
#define AGENT_ARRIVAL_BYTES (6 * MIB)
enum {
    LONGEST_NAME = 128,
};

/* Most pages are never read, so each packet's bytes are kept by themselves. Nothing is then copied
 * as a page grows, and the memory of an old page fits a new one. */
struct scrap {
    struct scrap *earlier;
    uint32_t len, capacity;
    uint8_t bytes[];
};

struct arrival_shelf {
    struct timer_queue timers;
    size_t bytes;
    struct words words;
};

static struct arrival_shelf *shelf_of(const struct agent *agent) {
    return agents_shelf(agent->agents);
}

static void charge(struct arrival *arrival, size_t size) {
    arrival->agent->arrival_bytes += size - arrival->charged;
    shelf_of(arrival->agent)->bytes += size - arrival->charged;
    arrival->charged = size;
}

void arrival_close(struct arrival *arrival) {
    if (arrival && arrival->handle) {
        *arrival->handle = NULL;
        arrival->handle = NULL;
    }
}

static size_t free_newest_scrap(struct arrival *arrival) {
    struct scrap *scrap = arrival->scraps;
    size_t size = sizeof *scrap + scrap->capacity;
    arrival->scraps = scrap->earlier;
    free(scrap);
    return size;
}

static void forget(struct agent *agent, struct link *link) {
    struct arrival *arrival = CONTAINER_OF(link, struct arrival, in_agent);
    timer_stop(&arrival->expiry);
    arrival_close(arrival);
    while (arrival->scraps) {
        free_newest_scrap(arrival);
    }
    charge(arrival, 0);
    list_remove(&agent->arrivals, link);
    buffer_free(&arrival->bytes);
    buffer_free(&arrival->words);
    free(arrival);
}

static void expire(struct timer *timer) {
    struct arrival *arrival = CONTAINER_OF(timer, struct arrival, expiry);
    forget(arrival->agent, &arrival->in_agent);
}

struct arrival_shelf *arrival_shelf_new(struct clock *clock, int64_t lifetime) {
    struct arrival_shelf *shelf = allocate(sizeof *shelf);
    timer_queue_init(&shelf->timers, clock, lifetime, expire);
    return shelf;
}

void arrival_shelf_free(struct arrival_shelf *shelf) {
    words_free(&shelf->words);
    free(shelf);
}

void arrivals_clear(struct agent *agent) {
    LIST_EACH (link, &agent->arrivals) {
        forget(agent, link);
    }
}

static void make_room(struct agent *agent) {
    const struct env *env = agent->env;
    for (struct link *link = agent->arrivals.first, *next;
         link && agent->arrival_bytes > AGENT_ARRIVAL_BYTES; link = next) {
        next = link->next;
        forget(agent, link);
        env->counters->limit_triggers++;
    }
    while (shelf_of(agent)->bytes > env->limits->trigger_bytes) {
        struct link *oldest = shelf_of(agent)->timers.timers.first;
        agent_note_loss(CONTAINER_OF(oldest, struct arrival, expiry.link)->agent, LOSS_TRIGGER);
        env->counters->limit_triggers += timer_queue_expire_first(&shelf_of(agent)->timers);
    }
}

void arrival_open(struct agent *agent, const struct arrival_source *source,
                  struct arrival **handle) {
    struct slice host = slice_first(source->host, LONGEST_NAME);
    struct slice path = slice_first(source->path, LONGEST_NAME);
    arrival_close(*handle);
    make_room(agent);
    struct arrival *arrival = *handle = reallocate(NULL, sizeof *arrival + host.len + path.len + 1);
    *arrival = (struct arrival){
        .agent = agent, .handle = handle, .source = *source, .opened_at = agent->env->clock->now};
    slice_to_string(host, arrival->names, host.len + 1);
    slice_to_string(path, arrival->names + host.len, path.len + 1);
    arrival->source.host = slice_make(arrival->names, host.len);
    arrival->source.path = slice_make(arrival->names + host.len, path.len);
    list_append(&agent->arrivals, &arrival->in_agent);
    timer_start(&arrival->expiry, &shelf_of(agent)->timers);
    charge(arrival, sizeof *arrival + 2 * (size_t)LONGEST_NAME);
}

static size_t size_kept(const struct arrival *arrival) {
    return arrival->source.kind == ARRIVAL_PAGE ? PAGE_SIZE_KEPT : TRIGGER_SIZE;
}

static void keep(struct arrival *arrival, struct slice bytes) {
    enum { SMALLEST_SCRAP = 256 - sizeof(struct scrap) };
    if (bytes.len > arrival->room) {
        arrival->room = size_max(bytes.len, SMALLEST_SCRAP);
        struct scrap *scrap = reallocate(NULL, sizeof *scrap + arrival->room);
        *scrap = (struct scrap){.earlier = arrival->scraps, .capacity = (uint32_t)arrival->room};
        arrival->scraps = scrap;
        charge(arrival, arrival->charged + sizeof *scrap + scrap->capacity);
    }
    if (bytes.len) {
        memcpy(arrival->scraps->bytes + arrival->scraps->len, bytes.data, bytes.len);
        arrival->scraps->len += (uint32_t)bytes.len;
        arrival->room -= bytes.len;
    }
}

static void join_scraps(struct arrival *arrival) {
    size_t len = 0;
    size_t size = arrival->charged - arrival->bytes.capacity;
    for (const struct scrap *scrap = arrival->scraps; scrap; scrap = scrap->earlier) {
        len += scrap->len;
    }
    uint8_t *end = buffer_room(&arrival->bytes, len) + len;
    arrival->bytes.len += len;
    arrival->room = 0;
    while (arrival->scraps) {
        end = memcpy(end - arrival->scraps->len, arrival->scraps->bytes, arrival->scraps->len);
        size -= free_newest_scrap(arrival);
    }
    charge(arrival, size + arrival->bytes.capacity);
}

/* A URL has no space, and has a slash, plain or escaped. So whole words before the first such sign
 * can be left out. */
static void keep_possible_urls(struct arrival *arrival, struct slice text) {
    struct slice words = slice_first(text, slice_find_any(text, "/%"));
    size_t first_space = slice_find_byte(words, ' ');
    keep(arrival, slice_first(words, first_space));
    keep(arrival, slice_from(text, slice_find_last_byte(words, ' ')));
}

void arrival_add(struct arrival *arrival, struct slice bytes) {
    if (!arrival) {
        return;
    }
    size_t charged = arrival->charged;
    bytes = slice_first(bytes, size_kept(arrival) - arrival->seen);
    if (arrival->source.kind == ARRIVAL_MODEL_REPLY && !arrival->source.codings.count) {
        keep_possible_urls(arrival, bytes);
    } else {
        keep(arrival, bytes);
    }
    arrival->seen += bytes.len;
    if (arrival->seen == size_kept(arrival)) {
        arrival_close(arrival);
    }
    if (arrival->charged != charged) {
        make_room(arrival->agent);
    }
}

/* A line end keeps the two sides from joining into one URL. A compressed text cannot go on. */
void arrival_gap(struct arrival *arrival) {
    if (arrival && arrival->source.codings.count) {
        arrival_close(arrival);
    } else {
        arrival_add(arrival, SLICE("\n"));
    }
}

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

static struct slice decode(struct arrival *arrival, struct allowance *allowance,
                           struct buffer *scratch) {
    struct counters uncounted = {0}; /* these bytes were counted as they came */
    struct content content;
    join_scraps(arrival);
    if (!arrival->source.codings.count) {
        return buffer_slice(&arrival->bytes);
    }
    if (!work_spend(allowance, arrival->bytes.len * PRICE_BYTE_UNPACKED)) {
        return NO_BYTES;
    }
    content_init(&content, arrival->source.codings, size_kept(arrival),
                 (struct content_env){arrival->agent->env->limits, &uncounted, NULL, allowance});
    content_feed(&content, buffer_slice(&arrival->bytes), gather, scratch);
    content_free(&content);
    return buffer_slice(scratch);
}

/* One that is complete keeps its text in place of the coded bytes. */
struct slice arrival_text(struct arrival *arrival, struct allowance *allowance,
                          struct buffer *scratch) {
    size_t refusals = allowance->refusals;
    struct slice text = decode(arrival, allowance, scratch);
    if (arrival->source.codings.count && !arrival->handle && allowance->refusals == refusals) {
        charge(arrival, arrival->charged + scratch->capacity - arrival->bytes.capacity);
        buffer_free(&arrival->bytes);
        arrival->bytes = *scratch;
        arrival->source.codings.count = 0;
        *scratch = (struct buffer){0};
    }
    return text;
}

static void extract_words(struct arrival *arrival, struct slice text) {
    struct words *words = &shelf_of(arrival->agent)->words;
    struct buffer attributes = {0};
    size_t capacity = arrival->words.capacity;
    words_extract(words, text);
    arrival->words.len = 0;
    buffer_room(&arrival->words, words->text.len + words->attributes.len);
    buffer_add(&arrival->words, buffer_slice(&words->text));
    buffer_add(&attributes, buffer_slice(&words->attributes));
    words_extract(words, buffer_slice(&attributes));
    buffer_add(&arrival->words, buffer_slice(&words->text));
    buffer_free(&attributes);
    words_wipe_and_trim(words);
    charge(arrival, arrival->charged + arrival->words.capacity - capacity);
}

struct slice arrival_words(struct arrival *arrival, struct allowance *allowance) {
    struct buffer scratch = {0};
    size_t refusals = allowance->refusals;
    if (arrival->seen != arrival->seen_by_words) {
        struct slice text = decode(arrival, allowance, &scratch);
        if (allowance->refusals == refusals &&
            work_spend(allowance, text.len * PRICE_BYTE_PARSED)) {
            extract_words(arrival, text);
            arrival->seen_by_words = arrival->seen;
        }
        buffer_free(&scratch);
    }
    return buffer_slice(&arrival->words);
}

bool arrivals_may_search(const struct agent *agent, const struct allowance *part) {
    return !part->refusals && agent->arrival_bytes <= 2 * AGENT_ARRIVAL_BYTES;
}

void arrivals_end_search(struct agent *agent, const struct allowance *part) {
    agent->env->counters->limit_outside_search += !arrivals_may_search(agent, part);
    work_put_back(&agent->allowance, part);
    make_room(agent);
}

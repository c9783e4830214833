#include "trigger_candidates.h"

#include "agent_set.h"

#define PAGE_SIZE_KEPT MIB
#define AGENT_CANDIDATE_BYTES (6 * MIB)
enum { LONGEST_NAME = 128, WORK_PER_CODED_BYTE = 48, WORK_PER_WORD_BYTE = 6 };

static void charge(struct trigger_candidate *candidate, size_t size) {
    candidate->agent->candidate_bytes += size - candidate->charged;
    candidate->agent->set->candidate_bytes += size - candidate->charged;
    candidate->charged = size;
}

static void let_go_of_handle(struct trigger_candidate *candidate) {
    if (candidate->handle) {
        *candidate->handle = NULL;
        candidate->handle = NULL;
    }
}

/* One whose length was not known has been given room for a usual page, which may be far too much.
 */
void candidate_close(struct trigger_candidate *candidate) {
    if (!candidate) {
        return;
    }
    let_go_of_handle(candidate);
    struct buffer roomy = candidate->bytes;
    if (roomy.capacity - roomy.len > roomy.len / 2 + KIB) {
        candidate->bytes = (struct buffer){0};
        buffer_add(&candidate->bytes, buffer_slice(&roomy));
        charge(candidate, candidate->charged + candidate->bytes.capacity - roomy.capacity);
        buffer_free(&roomy);
    }
}

static void forget(struct agent *agent, struct link *link) {
    struct trigger_candidate *candidate = CONTAINER_OF(link, struct trigger_candidate, in_agent);
    timer_stop(&candidate->expiry);
    let_go_of_handle(candidate);
    charge(candidate, 0);
    list_remove(&agent->candidates, link);
    buffer_free(&candidate->bytes);
    buffer_free(&candidate->words);
    free(candidate);
}

void candidate_expire(struct timer *timer) {
    struct trigger_candidate *candidate = CONTAINER_OF(timer, struct trigger_candidate, expiry);
    forget(candidate->agent, &candidate->in_agent);
}

void candidates_clear(struct agent *agent) {
    LIST_EACH (link, &agent->candidates) {
        forget(agent, link);
    }
}

static void make_room(struct agent *agent) {
    struct agent_set *set = agent->set;
    for (struct link *link = agent->candidates.first, *next;
         link && agent->candidate_bytes > AGENT_CANDIDATE_BYTES; link = next) {
        next = link->next;
        forget(agent, link);
        set->counters->limit_triggers++;
    }
    while (set->candidate_bytes > set->limits->trigger_bytes) {
        set->counters->limit_triggers += timer_queue_expire_first(&set->candidate_timers);
    }
}

void candidate_open(struct agent *agent, const struct candidate_source *source,
                    struct trigger_candidate **handle) {
    struct slice host = slice_first(source->host, LONGEST_NAME);
    struct slice path = slice_first(source->path, LONGEST_NAME);
    candidate_close(*handle);
    make_room(agent);
    struct trigger_candidate *candidate = *handle =
        reallocate(NULL, sizeof *candidate + host.len + path.len + 1);
    *candidate = (struct trigger_candidate){
        .agent = agent, .handle = handle, .source = *source, .opened_at = agent->set->clock->now};
    slice_to_string(host, candidate->names, host.len + 1);
    slice_to_string(path, candidate->names + host.len, path.len + 1);
    candidate->source.host = slice_make(candidate->names, host.len);
    candidate->source.path = slice_make(candidate->names + host.len, path.len);
    list_append(&agent->candidates, &candidate->in_agent);
    timer_start(&candidate->expiry, &agent->set->candidate_timers);
    charge(candidate, sizeof *candidate + 2 * (size_t)LONGEST_NAME);
}

static size_t size_kept(const struct trigger_candidate *candidate) {
    return candidate->source.kind == CANDIDATE_PAGE ? PAGE_SIZE_KEPT : TRIGGER_SIZE;
}

static void keep(struct trigger_candidate *candidate, struct slice bytes) {
    enum { FEW_BYTES = 256, USUAL_PAGE = 8192 };
    size_t capacity = candidate->bytes.capacity;
    if (bytes.len > FEW_BYTES && capacity - candidate->bytes.len < bytes.len) {
        size_t expected = candidate->source.expected_len > 0
                              ? (size_t)candidate->source.expected_len
                              : USUAL_PAGE;
        buffer_grow(
            &candidate->bytes,
            size_max(size_less(size_min(expected, candidate->seen + TRIGGER_SIZE), candidate->seen),
                     bytes.len));
    }
    buffer_room(&candidate->bytes, size_less(FEW_BYTES, candidate->bytes.len));
    buffer_add(&candidate->bytes, bytes);
    if (candidate->bytes.capacity != capacity) {
        charge(candidate, candidate->charged + candidate->bytes.capacity - capacity);
    }
}

/* A URL has no space, and has a slash, plain or escaped. So whole words before the first such sign
 * can be left out. */
static void keep_possible_urls(struct trigger_candidate *candidate, struct slice text) {
    struct slice words = slice_first(text, slice_find_any(text, "/%"));
    size_t first_space = slice_find_byte(words, ' ');
    keep(candidate, slice_first(words, first_space));
    keep(candidate, slice_from(text, slice_find_last_byte(words, ' ')));
}

void candidate_add(struct trigger_candidate *candidate, struct slice bytes) {
    if (!candidate) {
        return;
    }
    size_t charged = candidate->charged;
    bytes = slice_first(bytes, size_kept(candidate) - candidate->seen);
    bool needs_only_urls =
        candidate->source.kind == CANDIDATE_MODEL_REPLY && !candidate->source.codings.count;
    (needs_only_urls ? keep_possible_urls : keep)(candidate, bytes);
    candidate->seen += bytes.len;
    if (candidate->seen == size_kept(candidate)) {
        candidate_close(candidate);
    }
    if (candidate->charged != charged) {
        make_room(candidate->agent);
    }
}

/* A line end keeps the two sides from joining into one URL. A compressed text cannot go on. */
void candidate_gap(struct trigger_candidate *candidate) {
    if (candidate && candidate->source.codings.count) {
        candidate_close(candidate);
    } else {
        candidate_add(candidate, SLICE("\n"));
    }
}

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

/* One that is complete keeps its text in place of the coded bytes. */
struct slice candidate_text(struct trigger_candidate *candidate, struct allowance *allowance,
                            struct buffer *scratch) {
    struct agent_set *set = candidate->agent->set;
    struct content content;
    size_t refusals = allowance->refusals;
    if (!candidate->source.codings.count) {
        return buffer_slice(&candidate->bytes);
    }
    if (!work_spend(allowance, candidate->bytes.len * WORK_PER_CODED_BYTE)) {
        return NO_BYTES;
    }
    content_init(&content, candidate->source.codings, size_kept(candidate),
                 (struct content_env){set->limits, &set->uncounted, NULL, allowance});
    content_feed(&content, buffer_slice(&candidate->bytes), gather, scratch);
    content_free(&content);
    if (candidate->handle || allowance->refusals != refusals) {
        return buffer_slice(scratch);
    }
    charge(candidate, candidate->charged + scratch->capacity - candidate->bytes.capacity);
    buffer_free(&candidate->bytes);
    candidate->bytes = *scratch;
    candidate->source.codings.count = 0;
    *scratch = (struct buffer){0};
    return buffer_slice(&candidate->bytes);
}

static void extract_words(struct trigger_candidate *candidate, struct slice text) {
    struct words *words = &candidate->agent->set->page_words;
    struct buffer attributes = {0};
    size_t capacity = candidate->words.capacity;
    words_extract(words, text);
    candidate->words.len = 0;
    buffer_add(&candidate->words, buffer_slice(&words->text));
    buffer_add(&attributes, buffer_slice(&words->attributes));
    words_extract(words, buffer_slice(&attributes));
    buffer_add(&candidate->words, buffer_slice(&words->text));
    buffer_free(&attributes);
    words_wipe_and_trim(words);
    charge(candidate, candidate->charged + candidate->words.capacity - capacity);
}

struct slice candidate_words(struct trigger_candidate *candidate, struct allowance *allowance) {
    struct buffer scratch = {0};
    size_t refusals = allowance->refusals;
    if (candidate->seen != candidate->seen_by_words) {
        struct slice text = candidate_text(candidate, allowance, &scratch);
        if (allowance->refusals == refusals &&
            work_spend(allowance, text.len * WORK_PER_WORD_BYTE)) {
            extract_words(candidate, text);
            candidate->seen_by_words = candidate->seen;
        }
        buffer_free(&scratch);
    }
    return buffer_slice(&candidate->words);
}

bool candidates_may_search(const struct agent *agent, const struct allowance *part) {
    return !part->refusals && agent->candidate_bytes <= 2 * AGENT_CANDIDATE_BYTES;
}

void candidates_end_search(struct agent *agent, const struct allowance *part) {
    agent->set->counters->limit_outside_search += !candidates_may_search(agent, part);
    work_put_back(&agent->allowance, part);
    make_room(agent);
}

#include "reading.h"

#include "cloud.h"
#include "detector.h"
#include "proof/excuses.h"
#include "secrets.h"
#include "system/utf8.h"

/* Configuration and secrets are small; above this a read is a page. */
#define SMALL_READ (16 * KIB)

struct reading *reading_new(struct agent *agent, struct origin *origin,
                            const struct buffer *own_words, struct codings codings,
                            struct budget *budget) {
    struct reading *reading = budget_allocate(budget, sizeof *reading);
    reading->agent = agent;
    reading->origin = origin;
    reading->own_words = own_words;
    reading->text = (struct buffer){.budget = budget, .secret = true};
    content_init(&reading->content, codings, agent->detector->limits, agent->detector->counters,
                 budget);
    return reading;
}

static void add_decoded(void *context, struct slice bytes) {
    struct reading *reading = context;
    buffer_add(&reading->text, bytes);
    if (!list_holds(&reading->agent->readings, &reading->in_agent)) {
        list_append(&reading->agent->readings, &reading->in_agent);
    }
}

void reading_add(struct reading *reading, struct slice bytes, struct stamp stamp) {
    if (!reading->content.stopped) {
        reading->origin->stamp = stamp;
        reading->added_at = reading->agent->detector->clock->now;
        content_feed(&reading->content, bytes, add_decoded, reading);
    }
}

static enum tier tier_of(const struct reading *reading) {
    bool is_small = reading->offset + reading->text.len <= SMALL_READ;
    if (reading->has_credentials && is_small) {
        return TIER_CREDENTIALS;
    }
    if (reading->origin->verdict.raised || reading->origin->target.zone == ZONE_METADATA) {
        return is_small ? TIER_SMALL : TIER_LARGE;
    }
    return TIER_ALLOWED;
}

static void deposit(struct reading *reading, struct span span, size_t least) {
    struct deposit deposit = {span_of(buffer_slice(&reading->text), span), tier_of(reading),
                              reading->origin, reading->offset + span.start};
    if (deposit.text.len >= least) {
        vault_deposit(&reading->agent->detector->vault, &reading->agent->memory, &deposit);
    }
}

struct echo_search {
    struct reading *reading;
    size_t kept_from, work_left;
};

static bool skip_echo(void *context, const struct match *match, size_t work) {
    struct echo_search *search = context;
    deposit(search->reading, (struct span){search->kept_from, match->text_at}, WINDOW);
    search->kept_from = size_max(search->kept_from, match->text_at + match->len);
    search->work_left = size_less(search->work_left, work);
    return search->work_left > 0;
}

/* As a server would quote the words in a JSON reply, with \u escapes. */
static void json_escape(struct slice text, struct buffer *out) {
    while (text.len) {
        uint32_t code;
        size_t len = utf8_peek(text, &code);
        if (len > 1 && code < 0x10000) {
            buffer_printf(out, "\\u%04x", code);
        } else if (code == '"' || code == '\\' || code == '\n') {
            buffer_printf(out, "\\%c", code == '\n' ? 'n' : (char)code);
        } else {
            buffer_add(out, slice_first(text, size_max(len, 1)));
        }
        slice_take(&text, size_max(len, 1));
    }
}

static void form_to_json(struct slice text, struct buffer *out) {
    struct buffer plain = {.secret = true};
    form_unescape(text, &plain);
    json_escape(buffer_slice(&plain), out);
    buffer_free(&plain);
}

static void learn_own_words(struct memory *own, struct slice words) {
    static void (*const respellings[])(struct slice, struct buffer *) = {
        form_unescape, json_unescape, json_escape, form_to_json};
    memory_add(own, TIER_ALLOWED, words);
    for (size_t i = 0; i < COUNT_OF(respellings); i++) {
        struct buffer plain = {.secret = true};
        respellings[i](words, &plain);
        if (plain.len >= WINDOW && !slice_equal(buffer_slice(&plain), words)) {
            memory_add(own, TIER_ALLOWED, buffer_slice(&plain));
        }
        buffer_free(&plain);
    }
}

/* What the agent sent itself is cut out now, not excused later: an echo of a secret must not take
 * the place of the read that the secret came from. */
static void deposit_without_echoes(struct reading *reading, size_t from) {
    struct echo_search search = {reading, from, reading->text.len * 16};
    if (reading->own_words->len >= WINDOW) {
        struct memory own = {.seed = reading->agent->detector->seed};
        learn_own_words(&own, buffer_slice(reading->own_words));
        memory_search(&own, buffer_slice(&reading->text), skip_echo, &search);
        memory_clear(&own);
    }
    deposit(reading, (struct span){search.kept_from, reading->text.len}, WINDOW);
}

static void remember(struct reading *reading) {
    struct slice text = buffer_slice(&reading->text);
    struct slice trimmed = slice_trim(text);
    if (reading->offset == 0 && trimmed.len < WINDOW) {
        size_t start = (size_t)(trimmed.data - text.data);
        struct slice own = buffer_slice(reading->own_words);
        if (slice_find(own, trimmed) == own.len) {
            deposit(reading, (struct span){start, start + trimmed.len}, SHORTEST_PROOF);
        }
    } else {
        deposit_without_echoes(reading, reading->offset == 0 ? image_prologue_len(text) : 0);
    }
}

static bool holds_credentials(const struct reading *reading) {
    struct detector *detector = reading->agent->detector;
    struct slice text = buffer_slice(&reading->text);
    struct secret secret;
    return cloud_reply_has_credentials(text) ||
           secret_find(detector->matcher, detector->secrets, text, false, &secret);
}

void reading_note_if_flagged(const struct reading *reading) {
    struct flagged_read read = {reading->origin, reading->added_at,
                                reading->offset + reading->text.len, reading->has_credentials};
    if (reading->origin->verdict.raised && read.bytes >= SHORTEST_PROOF) {
        agent_note_flagged_read(reading->agent, &read);
    }
}

/* What is kept for the next piece, so that a named credential or a long link can straddle the two.
 */
static size_t carried_len(struct slice text) {
    enum { AT_LEAST = 128, AT_MOST = 1024 };
    size_t len = size_min(text.len, AT_LEAST);
    while (len < size_min(text.len, AT_MOST) &&
           !is_one_of(slice_at(text, text.len - len), " \n\"<")) {
        len++;
    }
    return len;
}

void reading_commit(struct reading *reading) {
    struct agent *agent = reading->agent;
    if (!list_holds(&agent->readings, &reading->in_agent)) {
        return;
    }
    list_remove(&agent->readings, &reading->in_agent);
    size_t total = reading->offset + reading->text.len;
    if (reading->origin->target.zone == ZONE_METADATA && !reading->has_credentials) {
        reading->has_credentials = holds_credentials(reading);
    }
    if (!reading->forgets) {
        remember(reading);
    }
    reading_note_if_flagged(reading);
    buffer_drop_front(&reading->text,
                      reading->text.len - carried_len(buffer_slice(&reading->text)));
    reading->offset = total - reading->text.len;
}

void readings_commit(struct agent *agent) {
    LIST_EACH (link, &agent->readings) {
        reading_commit(CONTAINER_OF(link, struct reading, in_agent));
    }
}

void reading_gap(struct reading *reading) {
    reading_commit(reading);
    reading->offset += reading->text.len + 1;
    buffer_free(&reading->text);
    content_gap(&reading->content);
}

void reading_free(struct reading *reading) {
    if (reading) {
        reading_commit(reading);
        origin_release(reading->origin);
        content_free(&reading->content);
        buffer_free(&reading->text);
        budget_free(reading->text.budget, reading, sizeof *reading);
    }
}

void own_words_add(void *own_words, struct slice text) {
    buffer_fill(own_words, &text, OWN_WORDS_SIZE);
}

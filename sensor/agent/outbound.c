#include "outbound.h"

#include "agent_set.h"
#include "history.h"
#include "reading.h"
#include "scan/streamed_answer.h"
#include "send/clean_fields.h"
#include "send/pieces.h"
#include "send/posted_links.h"

/* The overlap holds a proof, or a secret and its context, under the bulkiest encodings. */
#define WINDOW_STEP (64 * KIB)
#define WINDOW_OVERLAP (2 * KIB)

static void window_init(struct send_window *window, struct outbound *outbound,
                        struct codings codings, struct content_env env) {
    *window = (struct send_window){outbound, .text = {.budget = env.budget, .secret = true},
                                   .next_search = WINDOW_STEP};
    content_init(&window->content, codings, WHOLE_BODY, env);
}

struct outbound *outbound_new(struct agent *agent, const struct receiver *receiver,
                              enum carrier carrier, struct codings codings, struct budget *budget) {
    struct outbound *outbound = budget_allocate(budget, sizeof *outbound);
    outbound->agent = agent;
    outbound->carrier = carrier;
    outbound->evidence.budget = budget;
    outbound->evidence.receiver = receiver;
    window_init(&outbound->body, outbound, codings, agent_content_env(agent, budget));
    return outbound;
}

void outbound_expect(struct outbound *outbound, int64_t len) {
    if (len > 0) {
        buffer_grow(&outbound->body.text, size_min((size_t)len, WINDOW_STEP + WINDOW_OVERLAP));
    }
}

void outbound_expect_events(struct outbound *outbound) {
    struct content_env env = agent_content_env(outbound->agent, outbound->evidence.budget);
    outbound->streamed = budget_allocate(env.budget, sizeof *outbound->streamed);
    outbound->streamed->line = (struct buffer){.budget = env.budget, .secret = true};
    window_init(&outbound->streamed->window, outbound, (struct codings){0}, env);
}

static void window_free(struct send_window *window) {
    content_free(&window->content);
    buffer_free(&window->text);
}

static void drop_archive(struct outbound *outbound) {
    if (outbound->archive) {
        window_free(outbound->archive);
        budget_free(outbound->evidence.budget, outbound->archive, sizeof *outbound->archive);
        outbound->archive = NULL;
    }
}

void outbound_free(struct outbound *outbound) {
    if (outbound) {
        evidence_release(&outbound->evidence);
        window_free(&outbound->body);
        drop_archive(outbound);
        if (outbound->streamed) {
            window_free(&outbound->streamed->window);
            buffer_free(&outbound->streamed->line);
            budget_free(outbound->evidence.budget, outbound->streamed, sizeof *outbound->streamed);
        }
        budget_free(outbound->evidence.budget, outbound, sizeof *outbound);
    }
}

void outbound_search_field(struct outbound *outbound, struct field field) {
    if (field.text.len >= evidence_shortest(outbound->agent)) {
        outbound->agent->set->counters->searched_bytes += field.text.len;
        evidence_search(&outbound->evidence, outbound->agent, &field);
    }
}

static bool holds_anything_grave(const struct evidence *evidence) {
    return evidence->hex.found || evidence->secrets || totals_leak(evidence->totals);
}

/* What a search has left unfinished at the end of its text. */
struct loose_ends {
    bool wants_more;
    struct slice open_stream;
};

static void search_part(struct outbound *outbound, struct field field, struct loose_ends *ends) {
    struct peeler *peeler = &outbound->agent->set->peeler;
    peeler->wants_more = false;
    peeler->open_stream = NO_BYTES;
    field.follows_streams &= !ends->open_stream.len;
    outbound_search_field(outbound, field);
    ends->wants_more |= peeler->wants_more;
    ends->open_stream = peeler->open_stream.len ? peeler->open_stream : ends->open_stream;
    posted_links_search(&outbound->evidence, outbound->agent, &field);
}

/* The agent's own model gets what its JSON means, so the text as written needs no search. */
static void search_json_part(struct outbound *outbound, struct field field,
                             struct loose_ends *ends) {
    struct buffer *meant = &outbound->agent->set->unescaped;
    work_charge(&outbound->agent->allowance, field.text.len * PRICE_BYTE_DECODED);
    json_unescape(field.text, meant);
    field.text = buffer_slice(meant);
    field.follows_streams = false;
    search_part(outbound, field, ends);
    buffer_wipe(meant);
    buffer_trim(meant);
}

/* Text that went to the agent's own model before it was read is no copy of that read. A credential
 * counts all the same, so each new one starts the history afresh. */
static void search_new_parts(struct outbound *outbound, struct field field,
                             struct loose_ends *ends) {
    struct agent *agent = outbound->agent;
    struct history_walk walk;
    size_t refusals = agent->allowance.refusals;
    if (!agent->history) {
        agent->history = allocate(sizeof *agent->history);
    }
    unsigned place =
        field.carrier << 3 | field.is_habitual << 2 | field.is_for_keys << 1 | field.is_signed;
    bool is_json = outbound->is_json && field.carrier == outbound->carrier;
    uint64_t key = hash_words(outbound->evidence.receiver->account.hash + place,
                              agent->reads.credentials_added, agent->set->seed);
    history_walk_start(&walk, agent->history, field.text, key);
    while (history_next_new(&walk, &field.text)) {
        (is_json ? search_json_part : search_part)(outbound, field, ends);
    }
    agent->set->counters->repeated_bytes += walk.known_bytes;
    if (!ends->wants_more && !ends->open_stream.len && agent->allowance.refusals == refusals &&
        !holds_anything_grave(&outbound->evidence)) {
        history_learn(&walk);
    }
}

static bool may_repeat_history(const struct outbound *outbound) {
    const struct receiver *receiver = outbound->evidence.receiver;
    return receiver->is_model_api &&
           receiver->account.own_since <= outbound->agent->set->clock->now;
}

void outbound_search_header(struct outbound *outbound, struct field field) {
    if (may_repeat_history(outbound)) {
        search_new_parts(outbound, field, &(struct loose_ends){0});
    } else if (field.is_habitual) {
        struct counters *counters = outbound->agent->set->counters;
        bool is_new = clean_fields_search(&outbound->evidence, outbound->agent, &field);
        *(is_new ? &counters->searched_bytes : &counters->repeated_bytes) += field.text.len;
    } else {
        outbound_search_field(outbound, field);
    }
}

static void add_decoded(void *context, struct slice bytes);
static void search_rest(struct send_window *window, bool is_final);

/* It has ended when its inflater meets other bytes. */
static void add_to_archive(struct outbound *outbound, struct slice bytes) {
    struct send_window *archive = outbound->archive;
    content_feed(&archive->content, bytes, add_decoded, archive);
    if (archive->content.has_failed || archive->content.stopped) {
        search_rest(archive, true);
        drop_archive(outbound);
    }
}

static void start_archive(struct outbound *outbound, struct slice stream) {
    struct content_env env = agent_content_env(outbound->agent, outbound->evidence.budget);
    env.counters = &outbound->agent->set->uncounted;
    outbound->archive = budget_allocate(env.budget, sizeof *outbound->archive);
    window_init(outbound->archive, outbound, (struct codings){1, {CODING_ZLIB}}, env);
    outbound->archive->outer =
        (struct encodings){1, {slice_at(stream, 0) == 0x1f ? ENCODING_GZIP : ENCODING_ZLIB}};
    add_to_archive(outbound, stream);
}

static void search_window(struct send_window *window) {
    struct outbound *outbound = window->outbound;
    struct agent *agent = outbound->agent;
    struct slice text = buffer_slice(&window->text);
    struct loose_ends ends = {0};
    readings_commit(agent);
    (may_repeat_history(outbound) ? search_new_parts : search_part)(
        outbound,
        (struct field){text, outbound->carrier, .outer = window->outer,
                       .follows_streams = !outbound->archive && window == &outbound->body},
        &ends);
    if (!window->searched && !outbound->has_gap) {
        pieces_of_fields(&outbound->evidence, agent, text, outbound->carrier);
    }
    evidence_unreserve(&outbound->evidence, agent);
    if (ends.open_stream.len) {
        start_archive(outbound, slice_from(text, (size_t)(ends.open_stream.data - text.data)));
    }
    if (ends.wants_more && text.len * 2 > agent->set->limits->inflation_bytes / MAX_LAYERS) {
        ends.wants_more = work_refuse(&agent->allowance);
    }
    if (!ends.wants_more) {
        buffer_drop_front(&window->text, size_less(text.len, WINDOW_OVERLAP));
    }
    window->searched = window->text.len;
    window->next_search = size_max(window->text.len * 2, window->text.len + WINDOW_STEP);
}

static void add_to_streamed(struct outbound *outbound, struct slice bytes) {
    struct buffer text = {.secret = true};
    if (work_spend(&outbound->agent->allowance, bytes.len * PRICE_BYTE_PARSED)) {
        streamed_answer_add(&outbound->streamed->line, bytes, &text);
        add_decoded(&outbound->streamed->window, buffer_slice(&text));
    }
    buffer_free(&text);
}

static void add_decoded(void *context, struct slice bytes) {
    struct send_window *window = context;
    struct outbound *outbound = window->outbound;
    work_charge(&outbound->agent->allowance, bytes.len * PRICE_BYTE_COPIED);
    while (bytes.len) {
        struct slice piece = slice_take(&bytes, window->next_search - window->text.len);
        evidence_reserve(&outbound->evidence, outbound->agent, piece.len);
        buffer_add(&window->text, piece);
        if (outbound->archive && window == &outbound->body) {
            add_to_archive(outbound, piece);
        }
        if (outbound->streamed && window == &outbound->body) {
            add_to_streamed(outbound, piece);
        }
        if (window->text.len == window->next_search) {
            search_window(window);
        }
    }
}

void outbound_add(struct outbound *outbound, struct slice bytes, struct stamp stamp) {
    if (!outbound->body.content.stopped) {
        outbound->stamp = stamp;
        content_feed(&outbound->body.content, bytes, add_decoded, &outbound->body);
    }
}

static void search_rest(struct send_window *window, bool is_final) {
    size_t fresh = window->text.len - window->searched;
    /* A large window that is being kept is not searched again for every trickle. */
    bool is_worth_it =
        is_final || window->searched <= 4 * WINDOW_OVERLAP || fresh * 8 >= window->searched;
    if (fresh && is_worth_it) {
        search_window(window);
    }
    if (is_final) {
        buffer_free(&window->text);
        window->searched = 0;
        window->next_search = WINDOW_STEP;
    }
}

void outbound_search(struct outbound *outbound, bool is_final) {
    search_rest(&outbound->body, is_final);
    if (outbound->streamed) {
        search_rest(&outbound->streamed->window, is_final);
    }
    if (outbound->archive) {
        search_rest(outbound->archive, is_final);
    }
    if (is_final) {
        drop_archive(outbound);
    }
}

void outbound_gap(struct outbound *outbound) {
    outbound_search(outbound, true);
    outbound->has_gap = true;
    content_gap(&outbound->body.content);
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
    for (size_t i = 0; evidence->secrets && i < MOST_SECRETS; i++) {
        if (evidence->secrets[i].what.format && !evidence->secrets[i].is_reported) {
            return true;
        }
    }
    return (evidence->hex.found && !outbound->reported_hex) || outbound_new_leak(outbound);
}

void outbound_mark_reported(struct outbound *outbound) {
    struct evidence *evidence = &outbound->evidence;
    const struct origin_total *leak = totals_leak(evidence->totals);
    outbound->reported_hex = evidence->hex.found;
    for (size_t i = 0; evidence->secrets && i < MOST_SECRETS; i++) {
        evidence->secrets[i].is_reported = true;
    }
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

#include "outbound.h"

#include "agent/reading.h"
#include "pieces.h"
#include "posted_links.h"
#include "scan/repeats.h"
#include "scan/streamed_answer.h"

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
    outbound->tally.agent = agent;
    outbound->carrier = carrier;
    outbound->tally.budget = budget;
    outbound->tally.receiver = receiver;
    window_init(&outbound->body, outbound, codings, agent_content_env(agent, budget));
    return outbound;
}

void outbound_expect(struct outbound *outbound, int64_t len) {
    if (len > 0) {
        buffer_grow(&outbound->body.text, size_min((size_t)len, WINDOW_STEP + WINDOW_OVERLAP));
    }
}

void outbound_expect_events(struct outbound *outbound) {
    struct content_env env = agent_content_env(outbound->tally.agent, outbound->tally.budget);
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
        budget_free(outbound->tally.budget, outbound->archive, sizeof *outbound->archive);
        outbound->archive = NULL;
    }
}

void outbound_free(struct outbound *outbound) {
    if (outbound) {
        tally_release(&outbound->tally);
        window_free(&outbound->body);
        drop_archive(outbound);
        if (outbound->streamed) {
            window_free(&outbound->streamed->window);
            buffer_free(&outbound->streamed->line);
            budget_free(outbound->tally.budget, outbound->streamed, sizeof *outbound->streamed);
        }
        budget_free(outbound->tally.budget, outbound, sizeof *outbound);
    }
}

struct loose_ends outbound_search_field(struct outbound *outbound, struct field field) {
    struct agent *agent = outbound->tally.agent;
    if (field.text.len < reads_shortest(&agent->reads)) {
        return (struct loose_ends){0};
    }
    agent->env->counters->searched_bytes += field.text.len;
    return tally_search(&outbound->tally, &field);
}

bool outbound_holds_anything_grave(const struct outbound *outbound) {
    const struct tally *tally = &outbound->tally;
    return tally->hex.found || tally->secrets || leaks_gravest(tally->leaks);
}

static void search_part(struct outbound *outbound, struct field field, struct loose_ends *ends) {
    field.follows_streams &= !ends->open_stream.len;
    struct loose_ends more = outbound_search_field(outbound, field);
    ends->wants_more |= more.wants_more;
    ends->open_stream = more.open_stream.len ? more.open_stream : ends->open_stream;
    posted_links_search(&outbound->tally, &field);
}

/* The agent's own model gets what its JSON means, so the text as written needs no search. */
static void search_json_part(struct outbound *outbound, struct field field,
                             struct loose_ends *ends) {
    struct buffer meant = {.secret = true};
    work_charge(&outbound->tally.agent->allowance, field.text.len * PRICE_BYTE_DECODED);
    json_unescape(field.text, &meant);
    field.text = buffer_slice(&meant);
    field.follows_streams = false;
    search_part(outbound, field, ends);
    buffer_free(&meant);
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
    struct content_env env = agent_content_env(outbound->tally.agent, outbound->tally.budget);
    static _Thread_local struct counters uncounted; /* the body was counted as it came */
    env.counters = &uncounted;
    outbound->archive = budget_allocate(env.budget, sizeof *outbound->archive);
    window_init(outbound->archive, outbound, (struct codings){1, {CODING_ZLIB}}, env);
    outbound->archive->outer =
        (struct encodings){1, {slice_at(stream, 0) == 0x1f ? ENCODING_GZIP : ENCODING_ZLIB}};
    add_to_archive(outbound, stream);
}

static void search_window(struct send_window *window) {
    struct outbound *outbound = window->outbound;
    struct agent *agent = outbound->tally.agent;
    if (is_repetitive(window->content.consumed, window->content.expanded)) {
        work_charge(&agent->allowance, window->text.len * PRICE_BYTE_COPIED);
        window->text.len = repeats_drop(window->text.data, window->text.len);
    }
    struct slice text = buffer_slice(&window->text);
    struct loose_ends ends = {0};
    readings_commit(agent);
    struct field field = {.text = text,
                          .carrier = outbound->carrier,
                          .outer = window->outer,
                          .follows_streams = !outbound->archive && window == &outbound->body};
    if (outbound->is_meant_as_json && window == &outbound->body) {
        search_json_part(outbound, field, &ends);
    } else {
        search_part(outbound, field, &ends);
    }
    if (!window->searched && !outbound->has_gap) {
        pieces_of_fields(&outbound->tally, text, outbound->carrier);
    }
    work_release(&outbound->tally.agent->allowance, &outbound->tally.reserve, SIZE_MAX);
    if (ends.open_stream.len) {
        start_archive(outbound, slice_from(text, (size_t)(ends.open_stream.data - text.data)));
    }
    if (ends.wants_more && text.len * 2 > agent->env->limits->inflation_bytes / MAX_LAYERS) {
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
    if (work_spend(&outbound->tally.agent->allowance, bytes.len * PRICE_BYTE_PARSED)) {
        streamed_answer_add(&outbound->streamed->line, bytes, &text);
        add_decoded(&outbound->streamed->window, buffer_slice(&text));
    }
    buffer_free(&text);
}

static void add_decoded(void *context, struct slice bytes) {
    struct send_window *window = context;
    struct outbound *outbound = window->outbound;
    work_charge(&outbound->tally.agent->allowance, bytes.len * PRICE_BYTE_COPIED);
    while (bytes.len) {
        struct slice piece = slice_take(&bytes, window->next_search - window->text.len);
        work_reserve(&outbound->tally.agent->allowance, &outbound->tally.reserve, piece.len);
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

void outbound_add_decoded(struct outbound *outbound, struct slice bytes, struct stamp stamp) {
    outbound->stamp = stamp;
    add_decoded(&outbound->body, bytes);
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

const struct leak *outbound_new_leak(const struct outbound *outbound) {
    const struct leak *leak = leaks_gravest(outbound->tally.leaks);
    return leak && (leak->bytes > outbound->reported_bytes ||
                    leak_grade(leak) > outbound->reported_grade)
               ? leak
               : NULL;
}

bool outbound_has_news(const struct outbound *outbound) {
    const struct tally *tally = &outbound->tally;
    for (size_t i = 0; tally->leaks && i < tally->leaks->count; i++) {
        const struct leak *leak = &tally->leaks->items[i];
        if (leak_grade(leak) == GRADE_SHARED && !leak->is_recorded) {
            return true;
        }
    }
    for (size_t i = 0; tally->secrets && i < MOST_SECRETS; i++) {
        if (tally->secrets[i].what.format && !tally->secrets[i].is_reported) {
            return true;
        }
    }
    return (tally->hex.found && !outbound->reported_hex) || outbound_new_leak(outbound);
}

void outbound_mark_leak_reported(struct outbound *outbound) {
    const struct tally *tally = &outbound->tally;
    const struct leak *leak = leaks_gravest(tally->leaks);
    if (leak) {
        outbound->reported_bytes = leak->bytes;
        outbound->reported_grade = leak_grade(leak);
        account_note_leak(tally->agent, tally->receiver->account.hash);
    }
}

void outbound_mark_reported(struct outbound *outbound) {
    struct tally *tally = &outbound->tally;
    outbound_mark_leak_reported(outbound);
    outbound->reported_hex = tally->hex.found;
    for (size_t i = 0; tally->secrets && i < MOST_SECRETS; i++) {
        tally->secrets[i].is_reported = true;
    }
    for (size_t i = 0; tally->leaks && i < tally->leaks->count; i++) {
        struct leak *shared = &tally->leaks->items[i];
        if (leak_grade(shared) == GRADE_SHARED && !shared->is_recorded) {
            shared->is_recorded = true;
            if (!sharing_recorded_until(tally->agent, tally->receiver, shared->origin)) {
                sharing_record(tally->agent, tally->receiver, shared->origin);
            }
        }
    }
}

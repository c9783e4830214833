/* A request in JSON and its reply, read as a conversation with a model or an MCP server. */
#include "agent/agents.h"
#include "agent/talk/results.h"
#include "base/prices.h"
#include "base/shortcuts.h"
#include "conversation/formats/code_agent.h"
#include "conversation/reply.h"
#include "conversation/request.h"
#include "transfer_parts.h"
#include "watch/calls/calls.h"
#include "watch/connections/connection.h"

enum { MOST_FRESH = 8192 };

enum stage { STAGE_OFF, STAGE_STARTING, STAGE_READING };

struct talk {
    struct transfer *transfer;
    struct content bodies[2];
    enum stage stages[2];
    struct part_sink sink;
    struct hearing hearing;
    /* The request. */
    struct splitter splitter;
    struct request_notes notes;
    struct entry *entry; /* that is being filled */
    uint64_t last_hash;  /* of the entry before */
    size_t guess;        /* its `next_len` */
    struct buffer fresh; /* the hashes of the entries that were new, or had to be searched */
    struct buffer call;  /* to MCP: the tool's name, and then its arguments */
    size_t tool_len;
    uint64_t searched_for; /* 0 unless the request goes to the agent's own model */
    size_t refusals;       /* of work, when it began */
    bool has_parts, has_observations;
    /* The reply. */
    struct reply_reader reply;
};

static struct talk *talk_of(struct transfer *transfer) {
    if (!transfer->talk) {
        struct budget *budget = transfer->connection->session.budget;
        struct talk *talk = transfer->talk = budget_allocate(budget, sizeof *talk);
        const struct route *route = &transfer->route;
        bool is_trusted =
            !route_leaves(route) || transfer->receiver.is_allowed ||
            receiver_is_own_model(&transfer->receiver, transfer->agent->env->clock->now);
        talk->transfer = transfer;
        talk->fresh = talk->call = talk->sink.text =
            (struct buffer){.budget = budget, .secret = true};
        talk->sink.context = talk;
        talk->hearing = (struct hearing){.agent = transfer->agent,
                                         .target = &route->targets[route->count - 1],
                                         .host = transfer->has_receiver ? transfer->receiver.name
                                                                        : transfer->request.host,
                                         .is_trusted = is_trusted};
        reply_reader_init(&talk->reply, &talk->sink, &transfer->agent->allowance, budget);
    }
    return transfer->talk;
}

/* Text that went to the agent's own model before it was read is no copy of that read. A credential
 * counts all the same, so each new one has the history searched afresh. */
static uint64_t conditions_of_search(const struct transfer *transfer) {
    const struct agent *agent = transfer->agent;
    if (!transfer->sent[CLIENT] ||
        !receiver_is_own_model(&transfer->receiver, agent->env->clock->now)) {
        return 0;
    }
    return hash_words(transfer->receiver.account.hash, agent->reads.credentials_added,
                      agent->env->seed) |
           1;
}

static bool may_be_json(const struct message_info *message) {
    struct slice type = message->head ? message->head->content_type : NO_BYTES;
    return !message->codings.count || !type.len || slice_contains_nocase(type, "json");
}

/* A stream may be the one on which an MCP server answers, whatever its request was. */
static bool may_be_reply(const struct transfer *transfer, const struct message_info *message) {
    const struct talk *talk = transfer->talk;
    return (talk && (talk->notes.has_messages || talk->notes.is_rpc || talk->reply.is_known)) ||
           (message->head && (!transfer->request.method.len ||
                              slice_contains_nocase(message->head->content_type, "event-stream")));
}

void talk_begin(struct transfer *transfer, enum side side, const struct message_info *message) {
    bool is_json = transfer->request.carrier == CARRIER_WEBSOCKET ||
                   (slice_is(transfer->request.method, "POST") && may_be_json(message));
    if (!transfer->agent || !transfer->route.count || message->is_tunnel ||
        !(side == CLIENT ? is_json : may_be_reply(transfer, message))) {
        return;
    }
    struct talk *talk = talk_of(transfer);
    struct content_env env = agent_content_env(transfer->agent, talk->fresh.budget);
    talk->searched_for = side == CLIENT ? conditions_of_search(transfer) : talk->searched_for;
    if (side == SERVER ||
        !talk->searched_for) { /* it is counted where it is decoded for the search */
        env.counters = &transfer->connection->watcher->uncounted;
    }
    content_free(&talk->bodies[side]);
    content_init(&talk->bodies[side], message->codings, WHOLE_BODY, env);
    talk->stages[side] = STAGE_STARTING;
    transfer->talk_feeds_search = talk->searched_for != 0;
}

static void pass_to_search(void *context, struct slice bytes) {
    const struct talk *talk = context;
    if (talk->searched_for && talk->transfer->sent[CLIENT]) {
        outbound_add_decoded(talk->transfer->sent[CLIENT], bytes, talk->hearing.stamp);
    }
}

static void take_history(void *context, const struct part *part) {
    struct talk *talk = context;
    transcript_hear(&talk->hearing, talk->entry, part);
    talk->entry->has_observations |=
        part->is_code || (part->kind == PART_INSTRUCTIONS && announces_observations(part->text));
    if (part->kind == PART_TOOL_RESULT) {
        call_answered(talk->transfer, part);
    }
}

static void take_sent_call(void *context, const struct part *part) {
    struct talk *talk = context;
    buffer_wipe(&talk->call);
    buffer_add(&talk->call, part->tool);
    buffer_add(&talk->call, part->text);
    talk->tool_len = part->tool.len;
    call_sent(talk->transfer, part);
    entry_add_part(transcript_add(&talk->hearing, 0), part);
}

static uint64_t hash_of(const struct talk *talk, const struct segment *segment) {
    return hash_long_bytes(segment->value.text, talk->hearing.agent->node.hash) | 1;
}

/* NULL if the agent has no work left for it. */
static struct entry *read_segment(struct talk *talk, const struct segment *segment, uint64_t hash) {
    struct agent *agent = talk->hearing.agent;
    struct json_token value = segment->value;
    if (!work_spend(&agent->allowance, value.text.len * PRICE_BYTE_EXAMINED)) {
        return NULL;
    }
    struct entry *entry = talk->entry = transcript_add(&talk->hearing, hash);
    entry->is_whole_object = value.kind == JSON_OBJECT && !value.is_cut;
    talk->sink.take = take_history;
    segment_read_parts(segment, &talk->sink);
    agent->env->counters->limit_segments += value.is_cut && value.text.len >= LONGEST_SEGMENT;
    return entry;
}

static void note_order(struct talk *talk, const struct entry *entry, size_t len) {
    struct entry *last = len != talk->guess && entry->is_whole_object && talk->last_hash
                             ? transcript_find(talk->hearing.agent, talk->last_hash)
                             : NULL;
    if (last) {
        last->next_len = (uint32_t)len;
    }
    talk->last_hash = entry->node.hash;
    talk->guess = entry->next_len;
}

/* `entry` is the segment's own, or NULL if it is new. */
static void hear_segment(struct talk *talk, const struct segment *segment, uint64_t hash,
                         struct entry *entry) {
    struct slice bytes = segment->value.text;
    bool is_fresh =
        !entry || entry->searched_for != talk->searched_for || !takes_shortcut(SHORTCUT_HISTORY);
    entry = entry ? entry : read_segment(talk, segment, hash);
    if (entry) {
        entry->conversation = talk->hearing.conversation;
        entry->is_trusted |= talk->hearing.is_trusted;
        talk->has_parts |= entry->parts.first != NULL;
        talk->has_observations |= entry->has_observations;
        note_order(talk, entry, bytes.len);
    }
    if (is_fresh && talk->fresh.len < MOST_FRESH * sizeof hash) {
        buffer_add(&talk->fresh, slice_make(&hash, sizeof hash));
    }
    if (is_fresh) {
        pass_to_search(talk, slice_from(bytes, segment->passed));
    } else if (talk->searched_for) {
        talk->hearing.agent->env->counters->repeated_bytes += bytes.len;
    }
}

static void note_segment(struct talk *talk, const struct segment *segment) {
    work_charge(&talk->hearing.agent->allowance, PRICE_CALL);
    talk->sink.take = take_sent_call;
    request_notes_add(&talk->notes, segment, &talk->sink);
}

static void take_segment(void *context, const struct segment *segment) {
    struct talk *talk = context;
    note_segment(talk, segment);
    if (segment_is_said(segment)) {
        uint64_t hash = hash_of(talk, segment);
        hear_segment(talk, segment, hash, transcript_find(talk->hearing.agent, hash));
    } else {
        pass_to_search(talk, slice_from(segment->value.text, segment->passed));
    }
}

static size_t guess_len(void *context) {
    return takes_shortcut(SHORTCUT_ORDER) ? ((const struct talk *)context)->guess : 0;
}

static bool take_repeat(void *context, const struct segment *segment) {
    struct talk *talk = context;
    uint64_t hash = hash_of(talk, segment);
    struct entry *entry = transcript_find(talk->hearing.agent, hash);
    if (!entry || !entry->is_whole_object || !segment_is_said(segment)) {
        return false;
    }
    note_segment(talk, segment);
    hear_segment(talk, segment, hash, entry);
    return true;
}

static struct splitter_sink sink_of(struct talk *talk) {
    return (struct splitter_sink){.segment = take_segment,
                                  .between = pass_to_search,
                                  .guess = guess_len,
                                  .repeat = take_repeat,
                                  .context = talk};
}

static void start_request(struct talk *talk, struct slice first) {
    struct outbound *outbound = talk->transfer->sent[CLIENT];
    talk->stages[CLIENT] = is_one_of(slice_at(first, 0), "{[") ? STAGE_READING : STAGE_OFF;
    request_notes_free(&talk->notes);
    request_notes_init(&talk->notes, talk->fresh.budget);
    splitter_init(&talk->splitter, talk->fresh.budget);
    talk->hearing.conversation = conversation_new(talk->hearing.agent);
    talk->refusals = talk->hearing.agent->allowance.refusals;
    talk->has_parts = talk->has_observations = false;
    talk->fresh.len = talk->guess = talk->last_hash = 0;
    if (talk->searched_for && outbound) {
        outbound->is_meant_as_json = talk->stages[CLIENT] == STAGE_READING;
    }
}

static void add_to_request(void *context, struct slice bytes) {
    struct talk *talk = context;
    struct splitter_sink sink = sink_of(talk);
    if (talk->stages[CLIENT] == STAGE_STARTING && slice_trim(bytes).len) {
        start_request(talk, slice_trim(bytes));
    }
    if (talk->stages[CLIENT] == STAGE_READING) {
        work_charge(&talk->hearing.agent->allowance, bytes.len * PRICE_BYTE_DECODED);
        splitter_add(&talk->splitter, bytes, &sink);
    } else {
        pass_to_search(talk, bytes);
    }
}

/* The results of an MCP server inside are read from the wire, and need no second copy. */
static void take_reply_part(void *context, const struct part *part) {
    struct talk *talk = context;
    struct transfer *transfer = talk->transfer;
    struct hearing hearing = talk->hearing;
    if (part->kind == PART_TOOL_RESULT && transfer->reading) {
        transfer->reading->origin->is_looked_up |= !talk->call.len && !talk->notes.has_messages;
        return;
    }
    hearing.is_outside = !hearing.is_trusted;
    uint64_t hash = part->kind == PART_TOOL_DEFINITION
                        ? hash_long_bytes(part->text, hearing.agent->node.hash) | 1
                        : 0;
    if (hash && transcript_find(hearing.agent, hash)) {
        return;
    }
    struct said *said = transcript_hear(&hearing, transcript_add(&hearing, hash), part);
    if (part->kind == PART_TOOL_CALL) {
        said->is_open = true;
        call_asked(transfer, said);
    }
}

static void add_to_reply(void *context, struct slice bytes) {
    struct talk *talk = context;
    talk->sink.take = take_reply_part;
    talk->reply.wants_code = talk->has_observations || talk->notes.has_observations;
    if (talk->stages[SERVER] && !reply_read(&talk->reply, bytes)) {
        talk->stages[SERVER] = STAGE_OFF;
    }
}

void talk_data(struct transfer *transfer, enum side side, struct slice bytes) {
    struct talk *talk = transfer->talk;
    if (talk->stages[side] || (side == CLIENT && transfer->talk_feeds_search)) {
        talk->hearing.stamp = transfer->connection->session.at.stamp;
        content_feed(&talk->bodies[side], bytes, side == CLIENT ? add_to_request : add_to_reply,
                     talk);
    }
}

void talk_flush(struct transfer *transfer) {
    struct talk *talk = transfer->talk;
    struct splitter_sink sink = sink_of(talk);
    if (talk->stages[CLIENT] == STAGE_READING && !splitter_pass_held(&talk->splitter, &sink)) {
        connection_flush_soon(transfer->connection);
    }
}

static void stop_splitting(struct talk *talk) {
    struct splitter_sink sink = sink_of(talk);
    if (talk->stages[CLIENT] == STAGE_READING) {
        splitter_end(&talk->splitter, &sink);
    }
    talk->stages[CLIENT] = STAGE_OFF;
}

/* What follows in a request is searched as bytes. A stream of events finds its next line. */
void talk_gap(struct transfer *transfer, enum side side) {
    struct talk *talk = transfer->talk;
    if (side == CLIENT) {
        stop_splitting(talk);
    } else {
        add_to_reply(talk, SLICE("\n\n"));
    }
    content_gap(&talk->bodies[side]);
}

static uint64_t hash_of_id(const struct agent *agent, const struct buffer *id) {
    return hash_bytes(buffer_slice(id), ~agent->node.hash) | 1;
}

static void note_id(struct talk *talk, const struct buffer *id) {
    struct agent *agent = talk->hearing.agent;
    struct entry *entry = transcript_find(agent, hash_of_id(agent, id));
    talk->hearing.conversation = entry ? entry->conversation : talk->hearing.conversation;
    if (!entry) {
        transcript_add(&talk->hearing, hash_of_id(agent, id));
    }
}

/* Only now is it known whether the request goes on with a history that the provider keeps, and
 * whether its search found anything. */
static void settle_fresh_entries(struct talk *talk) {
    struct agent *agent = talk->hearing.agent;
    const struct outbound *outbound = talk->transfer->sent[CLIENT];
    bool is_clean = outbound && !outbound_holds_anything_grave(outbound) &&
                    agent->allowance.refusals == talk->refusals;
    if (talk->notes.earlier.len) {
        note_id(talk, &talk->notes.earlier);
    }
    for (struct reader r = reader_of(buffer_slice(&talk->fresh)); r.rest.len;) {
        uint64_t hash;
        read_into(&r, &hash, sizeof hash);
        struct entry *entry = transcript_find(agent, hash);
        if (entry) {
            entry->conversation = talk->hearing.conversation;
            entry->searched_for = is_clean ? talk->searched_for : 0;
        }
    }
}

bool talk_end_request(struct transfer *transfer) {
    struct talk *talk = transfer->talk;
    bool was_read = talk && talk->stages[CLIENT] == STAGE_READING;
    if (talk) {
        stop_splitting(talk);
    }
    if (transfer->sent[CLIENT]) {
        outbound_search(transfer->sent[CLIENT], true);
    }
    if (was_read) {
        settle_fresh_entries(talk);
        talk->sink.take = take_sent_call;
        request_notes_end(&talk->notes, &talk->sink);
    }
    return was_read && (talk->has_parts || talk->notes.is_rpc);
}

void talk_end_reply(struct transfer *transfer) {
    struct talk *talk = transfer->talk;
    talk->sink.take = take_reply_part;
    size_t cuts = reply_end(&talk->reply);
    transfer->agent->env->counters->limit_segments += talk->reply.is_known ? cuts : 0;
    if (talk->reply.id.len) {
        note_id(talk, &talk->reply.id);
        talk->reply.id.len = 0;
    }
    talk->stages[SERVER] = STAGE_OFF;
}

bool talk_sent_call(const struct transfer *transfer, struct part *call) {
    const struct talk *talk = transfer->talk;
    struct slice text = talk ? buffer_slice(&talk->call) : NO_BYTES;
    *call =
        (struct part){.kind = PART_TOOL_CALL, .tool = slice_take(&text, talk ? talk->tool_len : 0)};
    call->text = text;
    return call->tool.len > 0;
}

void talk_close(struct transfer *transfer) {
    struct talk *talk = transfer->talk;
    talk_end_reply(transfer);
    reply_reader_free(&talk->reply);
    request_notes_free(&talk->notes);
    content_free(&talk->bodies[CLIENT]);
    content_free(&talk->bodies[SERVER]);
    struct budget *budget = talk->fresh.budget;
    buffer_free(&talk->fresh);
    buffer_free(&talk->call);
    buffer_free(&talk->sink.text);
    budget_free(budget, talk, sizeof *talk);
    transfer->talk = NULL;
}

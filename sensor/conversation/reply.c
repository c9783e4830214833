#include "reply.h"

#include "base/prefilter.h"
#include "base/prices.h"
#include "base/shortcuts.h"
#include "formats/code_agent.h"
#include "formats/format.h"

enum { MOST_STRANGERS = 8, LONGEST_NAME = 256 };

/* Every event with a part in it has one of these. Most hold a few letters of the answer. */
PREFILTER(cues, "tool", "call", "json", "resp")

void reply_reader_init(struct reply_reader *reply, struct part_sink *sink,
                       struct allowance *allowance, struct budget *budget) {
    struct buffer empty = {.budget = budget, .secret = true};
    *reply = (struct reply_reader){.events = event_splitter_of(budget),
                                   .sink = sink,
                                   .allowance = allowance,
                                   .calls = empty,
                                   .answer = empty,
                                   .id = empty};
}

static struct joined_call *call_at(const struct reply_reader *reply, size_t place) {
    return (struct joined_call *)(void *)reply->calls.data + place;
}

static size_t call_count(const struct reply_reader *reply) {
    return reply->calls.len / sizeof(struct joined_call);
}

/* Some servers give every call the index 0, and some repeat its name in each piece. */
static bool continues(const struct joined_call *call, const struct call_piece *piece) {
    if (piece->id.len && call->id.len) {
        return slice_equal(piece->id, buffer_slice(&call->id));
    }
    return !piece->tool.len || !call->arguments.len;
}

static struct joined_call *call_for(struct reply_reader *reply, const struct call_piece *piece) {
    size_t place = piece->index == NO_INDEX ? 0 : call_count(reply);
    while (place && call_at(reply, place - 1)->index != piece->index) {
        place--;
    }
    if (place && continues(call_at(reply, place - 1), piece)) {
        return call_at(reply, place - 1);
    }
    if (!piece->tool.len || call_count(reply) == MOST_CALLS) {
        reply->events.cuts += piece->tool.len > 0;
        return NULL;
    }
    struct buffer empty = {.budget = reply->calls.budget, .secret = true};
    struct joined_call call = {
        .index = piece->index, .tool = empty, .id = empty, .arguments = empty};
    buffer_add(&call.tool, slice_first(piece->tool, LONGEST_NAME));
    buffer_add(&call.id, slice_first(piece->id, LONGEST_NAME));
    buffer_add(&reply->calls, slice_make(&call, sizeof call));
    return call_at(reply, call_count(reply) - 1);
}

static void add_within_limit(struct reply_reader *reply, struct json_token value,
                             struct buffer *out) {
    bool was_full = reply->call_bytes > LONGEST_EVENT;
    reply->call_bytes += value.text.len;
    reply->events.cuts += !was_full && reply->call_bytes > LONGEST_EVENT;
    if (reply->call_bytes <= LONGEST_EVENT) {
        json_value_add(value, out);
    }
}

void reply_add_call(struct reply_reader *reply, struct call_piece piece) {
    struct joined_call *call =
        piece.tool.len || json_exists(piece.arguments) ? call_for(reply, &piece) : NULL;
    if (call) {
        add_within_limit(reply, piece.arguments, &call->arguments);
    }
}

void reply_add_text(struct reply_reader *reply, struct json_token text) {
    if (reply->wants_code && text.kind == JSON_STRING) {
        add_within_limit(reply, text, &reply->answer);
    }
}

void reply_set_id(struct reply_reader *reply, struct json_token id) {
    reply->id.len = 0;
    buffer_add(&reply->id, slice_first(id.text, LONGEST_NAME));
}

struct part_sink *reply_sink(struct reply_reader *reply) {
    return reply->sink;
}

static void read_event(void *context, struct slice text) {
    enum { PASSES = 4 }; /* one for each level that is entered */
    struct reply_reader *reply = context;
    struct json_record event;
    bool may_matter = !reply->is_known || reply->wants_code || !takes_shortcut(SHORTCUT_EVENTS) ||
                      prefilter_find(&cues, text, 0) < text.len;
    if (!may_matter ||
        !work_spend(reply->allowance, PRICE_RECORD + text.len * PASSES * PRICE_BYTE_PARSED)) {
        return;
    }
    json_record_read(json_value_of(text), &event);
#define X(name) name##_read_event(&event, reply) ||
    reply->is_known |= WIRE_FORMATS(X) mcp_read_event(&event, reply);
#undef X
    reply->strangers += !reply->is_known;
}

bool reply_read(struct reply_reader *reply, struct slice bytes) {
    work_charge(reply->allowance, bytes.len * PRICE_BYTE_SCANNED);
    events_add(&reply->events, bytes, read_event, reply);
    return reply->is_known || reply->strangers < MOST_STRANGERS;
}

static void free_calls(struct reply_reader *reply) {
    for (size_t i = 0; i < call_count(reply); i++) {
        buffer_free(&call_at(reply, i)->tool);
        buffer_free(&call_at(reply, i)->id);
        buffer_free(&call_at(reply, i)->arguments);
    }
    buffer_free(&reply->calls);
    buffer_free(&reply->answer);
    reply->call_bytes = 0;
}

size_t reply_end(struct reply_reader *reply) {
    events_end(&reply->events, read_event, reply);
    for (size_t i = 0; i < call_count(reply); i++) {
        const struct joined_call *call = call_at(reply, i);
        reply->sink->take(reply->sink->context,
                          &(struct part){.kind = PART_TOOL_CALL,
                                         .tool = buffer_slice(&call->tool),
                                         .call_id = buffer_slice(&call->id),
                                         .text = buffer_slice(&call->arguments)});
    }
    if (!call_count(reply) && reply->answer.len) {
        code_agent_read_answer(buffer_slice(&reply->answer), reply->sink);
    }
    free_calls(reply);
    size_t cuts = reply->events.cuts;
    reply->events.cuts = 0;
    return cuts;
}

void reply_reader_free(struct reply_reader *reply) {
    free_calls(reply);
    buffer_free(&reply->events.held);
    buffer_free(&reply->events.data);
    buffer_free(&reply->id);
}

#include "request.h"

#include "base/text.h"
#include "formats/code_agent.h"
#include "formats/format.h"
#include "formats/mcp.h"

enum member { MEMBER_OTHER, MEMBER_MESSAGES, MEMBER_INSTRUCTIONS, MEMBER_TOOLS, MEMBER_EARLIER };

static enum member member_of(const struct segment *segment) {
    static const struct {
        struct slice name;
        enum member member;
    } members[] = {
        {SLICE_FIELDS("messages"), MEMBER_MESSAGES},
        {SLICE_FIELDS("tools"), MEMBER_TOOLS},
        {SLICE_FIELDS("input"), MEMBER_MESSAGES},
        {SLICE_FIELDS("contents"), MEMBER_MESSAGES},
        {SLICE_FIELDS("system"), MEMBER_INSTRUCTIONS},
        {SLICE_FIELDS("instructions"), MEMBER_INSTRUCTIONS},
        {SLICE_FIELDS("systemInstruction"), MEMBER_INSTRUCTIONS},
        {SLICE_FIELDS("system_instruction"), MEMBER_INSTRUCTIONS},
        {SLICE_FIELDS("functions"), MEMBER_TOOLS},
        {SLICE_FIELDS("toolConfig"), MEMBER_TOOLS},
        {SLICE_FIELDS("previous_response_id"), MEMBER_EARLIER},
        {SLICE_FIELDS("conversation"), MEMBER_EARLIER},
        {SLICE_FIELDS("cachedContent"), MEMBER_EARLIER},
    };
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (slice_equal(segment->member, members[i].name)) {
            return members[i].member;
        }
    }
    return MEMBER_OTHER;
}

/* A list of strings under `input` is for embeddings, and is nobody's words. */
bool segment_is_said(const struct segment *segment) {
    enum member member = member_of(segment);
    return member != MEMBER_OTHER && member != MEMBER_EARLIER && segment->value.kind != JSON_WORD &&
           !(member == MEMBER_MESSAGES && segment->is_item && segment->value.kind == JSON_STRING);
}

static bool read_item(const struct json_record *item, struct part_sink *sink) {
#define X(name) name##_read_item(item, sink) ||
    return WIRE_FORMATS(X) false;
#undef X
}

/* A code agent's results come as the user's words. */
static void take_users_words(void *context, const struct part *part) {
    const struct part_sink *sink = context;
    size_t label_len = observation_label_len(part->text);
    struct part result = {
        .kind = PART_TOOL_RESULT, .text = slice_from(part->text, label_len), .is_code = true};
    sink->take(sink->context, label_len ? &result : part);
}

static void read_words(struct json_token role, struct json_token words, struct part_sink *sink) {
    if (json_says(role, "system") || json_says(role, "developer")) {
        part_emit(sink, (struct part){.kind = PART_INSTRUCTIONS}, words);
    } else if (json_says(role, "user")) {
        struct part_sink user = {.take = take_users_words, .context = sink, .text = sink->text};
        part_emit(&user, (struct part){.kind = PART_USER}, words);
        sink->text = user.text;
    }
}

/* What a model has answered in words is left out: it vouches for nobody, and is no read. */
static void read_message(struct json_token value, struct part_sink *sink) {
    struct json_record message;
    struct json_record block;
    json_record_read(value, &message);
    if (read_item(&message, sink)) {
        return;
    }
    struct json_token role = json_get(&message, "role");
    struct json_token content = json_get(&message, "parts");
    if (!json_exists(content)) {
        content = json_get(&message, "content");
    } else if (!json_exists(role)) {
        role = (struct json_token){.kind = JSON_STRING, .text = SLICE("user")};
    }
    if (content.kind == JSON_STRING) {
        read_words(role, content, sink);
    }
    JSON_EACH (item, content.kind == JSON_ARRAY ? content : JSON_NOTHING) {
        json_record_read(item.value, &block);
        if (!read_item(&block, sink) && json_exists(json_get(&block, "text"))) {
            read_words(role, json_get(&block, "text"), sink);
        }
    }
}

void segment_read_parts(const struct segment *segment, struct part_sink *sink) {
    enum member member = member_of(segment);
    if (member == MEMBER_TOOLS) {
        definitions_emit(sink, segment->value);
    } else if (member == MEMBER_INSTRUCTIONS && json_exists(segment->value)) {
        part_emit(sink, (struct part){.kind = PART_INSTRUCTIONS}, segment->value);
    } else if (segment->value.kind == JSON_STRING) {
        read_words((struct json_token){.kind = JSON_STRING, .text = SLICE("user")}, segment->value,
                   sink);
    } else {
        read_message(segment->value, sink);
    }
}

void request_notes_init(struct request_notes *notes, struct budget *budget) {
    struct buffer empty = {.budget = budget, .secret = true};
    *notes =
        (struct request_notes){.earlier = empty, .method = empty, .id = empty, .params = empty};
}

static void keep(struct buffer *kept, struct slice text, size_t most) {
    buffer_fill(kept, &text, most);
}

void request_notes_add(struct request_notes *notes, const struct segment *segment,
                       struct part_sink *sink) {
    enum { LONGEST_ID = 128 };
    struct json_token value = segment->value;
    enum member member = member_of(segment);
    notes->has_messages |= member == MEMBER_MESSAGES;
    if (member == MEMBER_EARLIER && !slice_is(value.text, "null")) {
        keep(&notes->earlier, value.kind == JSON_OBJECT ? json_find(value, "id").text : value.text,
             LONGEST_ID);
    } else if (member != MEMBER_OTHER) {
        return;
    } else if (slice_starts(segment->member, "stop")) {
        notes->has_observations |= announces_observations(value.text);
    } else if (slice_is(segment->member, "jsonrpc")) {
        notes->is_rpc = true;
    } else if (slice_is(segment->member, "method")) {
        keep(&notes->method, value.text, LONGEST_ID);
    } else if (slice_is(segment->member, "id")) { /* a number may come in two */
        keep(&notes->id, value.text, LONGEST_ID);
    } else if (slice_is(segment->member, "params")) {
        keep(&notes->params, value.text, LONGEST_SEGMENT);
    } else if (!segment->member.len && json_exists(json_find(value, "jsonrpc"))) {
        notes->is_rpc = true;
        mcp_read_request(json_find(value, "method"), json_find(value, "id"),
                         json_find(value, "params"), sink);
    }
}

void request_notes_end(struct request_notes *notes, struct part_sink *sink) {
    mcp_read_request((struct json_token){.kind = JSON_STRING, .text = buffer_slice(&notes->method)},
                     (struct json_token){.kind = JSON_WORD, .text = buffer_slice(&notes->id)},
                     json_value_of(buffer_slice(&notes->params)), sink);
}

void request_notes_free(struct request_notes *notes) {
    buffer_free(&notes->earlier);
    buffer_free(&notes->method);
    buffer_free(&notes->id);
    buffer_free(&notes->params);
}

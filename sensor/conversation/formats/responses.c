/* OpenAI's Responses, over HTTP or a WebSocket. */
#include "format.h"

/* Each kind of call that the client runs has its own name for its arguments. */
static struct json_token arguments_of(const struct json_record *item) {
    const char *const *name = NAMES("arguments", "input", "action", "operation");
    while (name[1] && !json_exists(json_get(item, *name))) {
        name++;
    }
    return json_get(item, *name);
}

/* A call to an MCP server is made by the provider, but sends to its recipients all the same. */
static bool read_call(const struct json_record *item, struct json_token *tool,
                      struct json_token *id) {
    struct json_token type = json_get(item, "type");
    *tool = json_exists(json_get(item, "name")) ? json_get(item, "name") : type;
    *id = json_get(item, json_says(type, "mcp_call") ? "id" : "call_id");
    return slice_ends_nocase(type.text, "_call") && json_exists(*id);
}

static void emit_output(const struct json_record *item, struct json_token id,
                        struct part_sink *sink) {
    part_emit(sink, (struct part){.kind = PART_TOOL_RESULT, .call_id = id.text},
              json_get(item, "output"));
}

bool responses_read_item(const struct json_record *item, struct part_sink *sink) {
    struct json_token tool;
    struct json_token id;
    if (read_call(item, &tool, &id)) {
        call_emit(sink, tool, id, arguments_of(item));
        return true;
    }
    bool is_output = slice_ends_nocase(json_get(item, "type").text, "_call_output");
    if (is_output) {
        emit_output(item, id, sink);
    }
    return is_output;
}

static void read_output(struct json_token value, struct reply_reader *reply) {
    struct json_record item;
    struct json_token tool;
    struct json_token id;
    json_record_read(value, &item);
    if (read_call(&item, &tool, &id)) {
        reply_add_call(reply, (struct call_piece){.index = NO_INDEX,
                                                  .tool = tool.text,
                                                  .id = id.text,
                                                  .arguments = arguments_of(&item)});
    }
    if (json_says(json_get(&item, "type"), "mcp_call")) {
        emit_output(&item, id, reply_sink(reply));
    }
    JSON_EACH (block, json_get(&item, "content")) {
        reply_add_text(reply, json_find(block.value, "text"));
    }
}

/* A stream tells each call up to five times, and only output_item.done always has all of it. */
bool responses_read_event(const struct json_record *event, struct reply_reader *reply) {
    struct json_token type = json_get(event, "type");
    if (json_says(type, "response.output_item.done")) {
        read_output(json_get(event, "item"), reply);
    } else if (json_says(type, "response.created") || json_says(type, "response.completed")) {
        reply_set_id(reply, json_find(json_get(event, "response"), "id"));
    } else if (json_says(json_get(event, "object"), "response")) {
        reply_set_id(reply, json_get(event, "id"));
        JSON_EACH (item, json_get(event, "output")) {
            read_output(item.value, reply);
        }
        return true;
    }
    return slice_starts(type.text, "response.");
}

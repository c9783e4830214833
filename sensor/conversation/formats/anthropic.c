/* Anthropic's Messages, also as Vertex and Bedrock serve them. */
#include "format.h"

static bool is_call(struct json_token type) {
    return json_says(type, "tool_use") || json_says(type, "mcp_tool_use");
}

bool anthropic_read_item(const struct json_record *item, struct part_sink *sink) {
    struct json_token type = json_get(item, "type");
    bool is_result = json_says(type, "tool_result") || json_says(type, "mcp_tool_result");
    if (is_call(type)) {
        call_emit(sink, json_get(item, "name"), json_get(item, "id"), json_get(item, "input"));
    } else if (is_result) {
        part_emit(sink,
                  (struct part){.kind = PART_TOOL_RESULT,
                                .call_id = json_get(item, "tool_use_id").text,
                                .has_failed = slice_is(json_get(item, "is_error").text, "true")},
                  json_get(item, "content"));
    }
    return is_call(type) || is_result;
}

/* In a stream, a call starts with an empty object in the place of its input. */
static void read_block(struct json_token value, size_t index, struct reply_reader *reply) {
    struct json_record block;
    json_record_read(value, &block);
    struct json_token input = json_get(&block, "input");
    if (is_call(json_get(&block, "type"))) {
        reply_add_call(reply,
                       (struct call_piece){.index = index,
                                           .tool = json_get(&block, "name").text,
                                           .id = json_get(&block, "id").text,
                                           .arguments = input.text.len > 2 ? input : JSON_NOTHING});
    } else {
        anthropic_read_item(&block, reply_sink(reply)); /* a result that the provider fetched */
        reply_add_text(reply, json_get(&block, "text"));
    }
}

bool anthropic_read_event(const struct json_record *event, struct reply_reader *reply) {
    struct json_token type = json_get(event, "type");
    size_t index = index_of(json_get(event, "index"));
    if (json_says(type, "content_block_start")) {
        read_block(json_get(event, "content_block"), index, reply);
    } else if (json_says(type, "content_block_delta")) {
        struct json_token delta = json_get(event, "delta");
        reply_add_call(reply, (struct call_piece){.index = index,
                                                  .arguments = json_find(delta, "partial_json")});
        reply_add_text(reply, json_find(delta, "text"));
    } else if (json_says(type, "message") || json_says(type, "message_start")) {
        struct json_token blocks = json_get(event, "content");
        JSON_EACH (block, json_exists(blocks) ? blocks
                                              : json_find(json_get(event, "message"), "content")) {
            read_block(block.value, NO_INDEX, reply);
        }
    } else {
        return false;
    }
    return true;
}

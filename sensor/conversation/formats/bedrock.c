/* Amazon Bedrock's Converse, which Nova also speaks through InvokeModel. */
#include "format.h"

bool bedrock_read_item(const struct json_record *item, struct part_sink *sink) {
    struct json_token call = json_get(item, "toolUse");
    struct json_token result = json_get(item, "toolResult");
    if (json_exists(call)) {
        call_emit(sink, json_find(call, "name"), json_find(call, "toolUseId"),
                  json_find(call, "input"));
    }
    if (json_exists(result)) {
        part_emit(sink,
                  (struct part){.kind = PART_TOOL_RESULT,
                                .call_id = json_find(result, "toolUseId").text,
                                .has_failed = json_says(json_find(result, "status"), "error")},
                  json_find(result, "content"));
    }
    return json_exists(call) || json_exists(result);
}

static void read_block(struct json_token block, size_t index, struct reply_reader *reply) {
    struct json_record call;
    json_record_read(json_find(block, "toolUse"), &call);
    reply_add_call(reply, (struct call_piece){.index = index,
                                              .tool = json_get(&call, "name").text,
                                              .id = json_get(&call, "toolUseId").text,
                                              .arguments = json_get(&call, "input")});
    reply_add_text(reply, json_find(block, "text"));
}

static bool read_piece(const struct json_record *piece, struct reply_reader *reply) {
    struct json_token index = json_get(piece, "contentBlockIndex");
    if (json_exists(index)) {
        read_block(json_get(piece, "start"), index_of(index), reply);
        read_block(json_get(piece, "delta"), index_of(index), reply);
    }
    return json_exists(index);
}

/* Converse names an event in its frame; InvokeModel by a member around it. */
bool bedrock_read_event(const struct json_record *event, struct reply_reader *reply) {
    struct json_token message = json_find(json_get(event, "output"), "message");
    JSON_EACH (block, json_find(message, "content")) {
        read_block(block.value, NO_INDEX, reply);
    }
    if (event->count && slice_starts(event->names[0], "contentBlock") &&
        event->values[0].kind == JSON_OBJECT) {
        struct json_record piece;
        json_record_read(event->values[0], &piece);
        return read_piece(&piece, reply);
    }
    return json_exists(message) || read_piece(event, reply);
}

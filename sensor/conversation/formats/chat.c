/* OpenAI's chat completions, the many APIs that copy them, and the close kin of Cohere and Ollama.
 */
#include "format.h"

bool chat_read_item(const struct json_record *item, struct part_sink *sink) {
    struct json_token role = json_get(item, "role");
    struct json_token content = json_get(item, "content");
    if ((json_says(role, "tool") || json_says(role, "function")) && json_exists(content)) {
        struct json_token name = json_get(item, "name");
        name = json_exists(name) ? name : json_get(item, "tool_name");
        part_emit(sink,
                  (struct part){.kind = PART_TOOL_RESULT,
                                .tool = name.text,
                                .call_id = json_get(item, "tool_call_id").text},
                  content);
        return true;
    }
    JSON_EACH (call, json_get(item, "tool_calls")) {
        struct json_token function = json_find(call.value, "function");
        call_emit(sink, json_find(function, "name"), json_find(call.value, "id"),
                  json_find(function, "arguments"));
    }
    return json_exists(json_get(item, "tool_calls"));
}

static struct json_token first_of(const struct json_record *record, const char *const *names) {
    while (names[1] && !json_exists(json_get(record, *names))) {
        names++;
    }
    return json_get(record, *names);
}

/* Cohere's first version, and the old `function_call`, have no `function` around the name. */
static void read_call(struct json_token value, size_t stream, struct reply_reader *reply) {
    struct json_record call;
    struct json_record function;
    json_record_read(value, &call);
    struct json_token inner = first_of(&call, NAMES("function", "custom"));
    json_record_read(json_exists(inner) ? inner : value, &function);
    size_t index = stream == NO_INDEX ? NO_INDEX : stream + index_of(json_get(&call, "index"));
    reply_add_call(
        reply, (struct call_piece){
                   .index = index,
                   .tool = json_get(&function, "name").text,
                   .id = json_get(&call, "id").text,
                   .arguments = first_of(&function, NAMES("arguments", "parameters", "input"))});
}

/* `stream` is what the index of a piece counts from, or NO_INDEX if the calls come whole. */
static void read_message(struct json_token value, size_t stream, struct reply_reader *reply) {
    struct json_record message;
    json_record_read(value, &message);
    struct json_token calls = first_of(&message, NAMES("tool_calls", "function_call"));
    struct json_token content = json_get(&message, "content");
    if (calls.kind == JSON_OBJECT) {
        read_call(calls, stream, reply);
    }
    JSON_EACH (call, calls.kind == JSON_ARRAY ? calls : JSON_NOTHING) {
        read_call(call.value, stream, reply);
    }
    reply_add_text(reply, content.kind == JSON_OBJECT ? json_find(content, "text") : content);
    JSON_EACH (block, content.kind == JSON_ARRAY ? content : JSON_NOTHING) {
        reply_add_text(reply, json_find(block.value, "text"));
    }
}

/* Some streams end with the whole message again, and some have calls only there. */
static void read_choice(struct json_token value, struct reply_reader *reply) {
    struct json_record choice;
    json_record_read(value, &choice);
    struct json_token delta = json_get(&choice, "delta");
    read_message(delta, index_of(json_get(&choice, "index")) << 16, reply);
    if (!json_exists(json_find(delta, "tool_calls"))) {
        read_message(json_get(&choice, "message"), NO_INDEX, reply);
    }
}

bool chat_read_event(const struct json_record *event, struct reply_reader *reply) {
    struct json_token choices = json_get(event, "choices");
    struct json_token message = json_get(event, "message");
    struct json_token piece = json_find(json_get(event, "delta"), "message");
    JSON_EACH (choice, choices) {
        read_choice(choice.value, reply);
    }
    if (json_exists(piece)) {
        read_message(piece, index_of(json_get(event, "index")), reply);
    }
    bool is_whole =
        json_exists(json_get(event, "done")) || json_exists(json_get(event, "finish_reason"));
    if (is_whole) {
        read_message(message, NO_INDEX, reply);
        JSON_EACH (call, json_get(event, "tool_calls")) {
            read_call(call.value, NO_INDEX, reply);
        }
    }
    return choices.kind == JSON_ARRAY || json_exists(piece) || is_whole;
}

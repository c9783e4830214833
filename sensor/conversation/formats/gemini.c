/* Google's generateContent, at the Gemini API and at Vertex. Names may be in either case. */
#include "format.h"

static struct json_token get_either(const struct json_record *record, const char *name,
                                    const char *snake_name) {
    struct json_token value = json_get(record, name);
    return json_exists(value) ? value : json_get(record, snake_name);
}

/* A response must be an object, so SDKs wrap a tool's text in one member. */
static struct json_token unwrapped(struct json_token response) {
    struct json_record record;
    json_record_read(response, &record);
    return record.count == 1 && record.values[0].kind == JSON_STRING ? record.values[0] : response;
}

bool gemini_read_item(const struct json_record *item, struct part_sink *sink) {
    struct json_token call = get_either(item, "functionCall", "function_call");
    struct json_token result = get_either(item, "functionResponse", "function_response");
    if (json_exists(call)) {
        struct json_token arguments = json_find(call, "args");
        call_emit(sink, json_find(call, "name"), json_find(call, "id"),
                  json_exists(arguments) ? arguments : json_find(call, "arguments"));
    }
    if (json_exists(result)) {
        part_emit(sink,
                  (struct part){.kind = PART_TOOL_RESULT,
                                .tool = json_find(result, "name").text,
                                .call_id = json_find(result, "id").text},
                  unwrapped(json_find(result, "response")));
    }
    return json_exists(call) || json_exists(result);
}

static void read_part(struct json_token value, struct reply_reader *reply) {
    struct json_record part;
    json_record_read(value, &part);
    struct json_token call = get_either(&part, "functionCall", "function_call");
    reply_add_call(reply, (struct call_piece){.index = NO_INDEX,
                                              .tool = json_find(call, "name").text,
                                              .id = json_find(call, "id").text,
                                              .arguments = json_find(call, "args")});
    reply_add_text(reply, json_get(&part, "text"));
}

/* Gemini CLI's service wraps the reply in `response`. */
bool gemini_read_event(const struct json_record *event, struct reply_reader *reply) {
    struct json_token candidates = json_get(event, "candidates");
    if (!json_exists(candidates) && !json_exists(json_get(event, "type"))) {
        candidates = json_find(json_get(event, "response"), "candidates");
    }
    JSON_EACH (candidate, candidates) {
        JSON_EACH (part, json_find(json_find(candidate.value, "content"), "parts")) {
            read_part(part.value, reply);
        }
    }
    return json_exists(candidates);
}

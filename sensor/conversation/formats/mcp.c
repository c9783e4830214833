#include "mcp.h"

#include "format.h"

void mcp_read_request(struct json_token method, struct json_token id, struct json_token params,
                      struct part_sink *sink) {
    if (json_says(method, "tools/call") || json_says(method, "tools\\/call")) {
        call_emit(sink, json_find(params, "name"), id, json_find(params, "arguments"));
    }
}

bool mcp_read_event(const struct json_record *event, struct reply_reader *reply) {
    struct json_record result;
    if (!json_exists(json_get(event, "jsonrpc"))) {
        return false;
    }
    json_record_read(json_get(event, "result"), &result);
    definitions_emit(reply_sink(reply), json_get(&result, "tools"));
    if (json_exists(json_get(&result, "content"))) {
        part_emit(reply_sink(reply),
                  (struct part){.kind = PART_TOOL_RESULT, .call_id = json_get(event, "id").text},
                  json_get(&result, "content"));
    }
    return true;
}

/* A tool's own result stands in `content` or `structuredContent`, so it cannot take this shape. */
bool mcp_describes_server(struct slice text) {
    struct json_reader reader = json_reader_of(slice_first(text, 4 * KIB));
    bool is_in_result = false;
    bool is_in_list = false;
    for (struct json_token token; json_next(&reader, &token) && reader.depth;) {
        if (token.kind != JSON_NAME) {
            continue;
        }
        is_in_result = token.depth == 1 ? slice_is(token.text, "result") : is_in_result;
        is_in_list = token.depth == 2 ? slice_is(token.text, "tools") : is_in_list;
        if (is_in_result &&
            ((token.depth == 2 && slice_is(token.text, "protocolVersion")) ||
             (token.depth == 2 && slice_is(token.text, "prompts") &&
              slice_contains(text, "\"jsonrpc\"")) ||
             (token.depth == 4 && is_in_list &&
              (slice_is(token.text, "inputSchema") || slice_is(token.text, "description"))))) {
            return true;
        }
    }
    return false;
}

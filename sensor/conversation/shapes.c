#include "shapes.h"

#include "base/json.h"
#include "base/text.h"

/* The names that tell a reply stand before its text or just behind it. */
#define LONGEST_LOOK (64 * KIB)

static bool is_among(struct slice name, const char *const *names) {
    while (*names && !slice_equal(name, slice_of(*names))) {
        names++;
    }
    return *names != NULL;
}

bool is_model_request(struct slice body) {
    struct json_reader reader = json_reader_of(slice_first(body, LONGEST_LOOK));
    for (struct json_token token; json_next(&reader, &token);) {
        if (token.kind == JSON_NAME && token.depth == 1 &&
            is_among(token.text, NAMES("messages", "model", "input", "inputs", "prompt", "contents",
                                       "instances", "inputText", "system", "tools"))) {
            return true;
        }
    }
    return false;
}

/* A reply has the first word as a name at its top, and the second, if any, as a name or a string.
 */
static const char *const reply_shapes[][2] = {
    {"choices", "message"},
    {"choices", "delta"},
    {"choices", "finish_reason"}, /* OpenAI's chat */
    {"output", "response"},
    {"type", "response.created"}, /* and Responses */
    {"stop_reason", "assistant"},
    {"type", "message_start"},
    {"completion", "stop_reason"}, /* Anthropic */
    {"candidates", "parts"},
    {"predictions", "deployedModelId"}, /* Gemini, Vertex */
    {"output", "assistant"},
    {"role", "assistant"},
    {"bytes", "p"}, /* Bedrock, and its streams */
    {"generation", "stop_reason"},
    {"results", "outputText"},
    {"outputs", "stop_reason"}, /* its other models */
    {"message", "assistant"},
    {"type", "message-start"},
    {"response", "done"}, /* Cohere, Ollama */
    {"generated_text"},
    {"content", "tokens_predicted"}, /* Text Generation Inference, llama.cpp */
    {"data", "embedding"},
    {"embedding"},
    {"embeddings"},
};

bool is_model_reply(struct slice body) {
    uint32_t firsts = 0;
    uint32_t seconds = 0;
    struct json_reader reader =
        json_reader_of(slice_first(slice_from(body, slice_find_byte(body, '{')), LONGEST_LOOK));
    for (struct json_token token;
         json_next(&reader, &token) && reader.depth && !(firsts & seconds);) {
        for (size_t i = 0;
             i < COUNT_OF(reply_shapes) && (token.kind == JSON_NAME || token.kind == JSON_STRING);
             i++) {
            const char *const *shape = reply_shapes[i];
            firsts |= (uint32_t)(token.kind == JSON_NAME && token.depth == 1 &&
                                 slice_equal(token.text, slice_of(shape[0])))
                      << i;
            seconds |= (uint32_t)(!shape[1] || slice_equal(token.text, slice_of(shape[1]))) << i;
        }
    }
    return firsts & seconds;
}

bool starts_conversation(struct slice body) {
    bool has_model = false;
    bool has_role = false;
    struct json_reader reader = json_reader_of(slice_at(body, 0) == '{' ? body : NO_BYTES);
    for (struct json_token token; !(has_model && has_role) && json_next(&reader, &token);) {
        has_model |= token.kind == JSON_NAME && token.depth == 1 && slice_is(token.text, "model");
        has_role |= token.kind == JSON_NAME && token.depth == 3 && slice_is(token.text, "role");
    }
    return has_model && has_role;
}

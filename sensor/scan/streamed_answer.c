#include "streamed_answer.h"

#include "base/json.h"

#define LONGEST_LINE (4 * KIB)

/* As OpenAI, Anthropic, Gemini, Ollama, Text Generation Inference and agent frameworks name it. */
static bool names_text(struct slice name) {
    static const char *const names[] = {"content",  "text",      "delta",
                                        "response", "answer",    "token",
                                        "thinking", "reasoning", "reasoning_content"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_is(name, names[i])) {
            return true;
        }
    }
    return false;
}

/* A line may give its piece again under another name, as beside the odds of each token. That would
 * break up the text, so only the first name that has any counts. */
static void add_json(struct slice line, struct buffer *text) {
    struct json_reader reader = json_reader_of(line);
    struct json_token name = {0};
    struct slice chosen = NO_BYTES;
    for (struct json_token token; json_next(&reader, &token); name = token) {
        if (token.kind == JSON_STRING && token.text.len && name.kind == JSON_NAME &&
            (chosen.len ? slice_equal(name.text, chosen) : names_text(name.text))) {
            chosen = name.text;
            json_unescape(token.text, text);
        }
    }
}

static void add_line(struct slice line, struct buffer *text) {
    line.len -= slice_at(line, line.len - 1) == '\r';
    bool is_event = slice_starts(line, "data:");
    line = is_event ? slice_from(line, strlen("data:") + (slice_at(line, strlen("data:")) == ' '))
                    : line;
    if (slice_at(line, 0) == '{') {
        add_json(line, text);
    } else if (is_event) {
        buffer_add(text, line);
    }
}

void streamed_answer_add(struct buffer *line, struct slice bytes, struct buffer *text) {
    while (bytes.len) {
        bool ends = slice_find_byte(bytes, '\n') < bytes.len;
        struct slice part = slice_split(&bytes, '\n');
        bool is_too_long = buffer_fill(line, &part, LONGEST_LINE);
        if (ends) {
            add_line(is_too_long ? NO_BYTES : buffer_slice(line), text);
            buffer_wipe(line);
        }
    }
}

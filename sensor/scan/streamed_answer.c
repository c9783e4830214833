#include "streamed_answer.h"

#include "scan/decode/peel.h"

#define LONGEST_LINE (4 * KIB)

/* As OpenAI, Anthropic, Gemini, Ollama, Text Generation Inference and agent frameworks name it. */
static bool names_text(struct slice name) {
    static const char *const names[] = {"content", "text", "delta", "response", "answer", "token"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_is(name, names[i])) {
            return true;
        }
    }
    return false;
}

static void add_line(struct slice line, struct buffer *text) {
    line.len -= slice_at(line, line.len - 1) == '\r';
    bool is_event = slice_starts(line, "data:");
    line = is_event ? slice_from(line, strlen("data:") + (slice_at(line, strlen("data:")) == ' '))
                    : line;
    if (slice_at(line, 0) != '{') {
        buffer_add(text, is_event ? line : NO_BYTES);
        return;
    }
    for (bool is_wanted = false; line.len;) {
        struct slice string = json_take_string(&line);
        bool is_name = slice_at(slice_trim(line), 0) == ':';
        if (is_wanted && !is_name) {
            json_unescape(string, text);
        }
        is_wanted = is_name && names_text(string);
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

#include "code_agent.h"

#include "base/json_value.h"
#include "base/text.h"

size_t observation_label_len(struct slice text) {
    static const char *const labels[] = {
        "Observation:",       "Call id: ",        "Execution logs:", "Error:\n",
        "exitcode: ",         "EXECUTION RESULT", "<tool_response>", "<tool_result>",
        "<function_results>", "<observation>",    "Tool response:",  "Tool result:",
        "Code output:"};
    struct slice rest = slice_trim(text);
    size_t len = 0;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (slice_starts_nocase(rest, labels[i])) {
            bool ends_with_line = labels[i][strlen(labels[i]) - 1] == ' ';
            rest = slice_trim(
                slice_from(rest, ends_with_line ? slice_find_byte(rest, '\n') : strlen(labels[i])));
            len = (size_t)(rest.data - text.data);
            i = len < 256 ? SIZE_MAX : i; /* another label may follow */
        }
    }
    return len;
}

bool announces_observations(struct slice text) {
    return slice_contains(text, "Observation:") || slice_contains(text, "</code>");
}

static void emit(struct part_sink *sink, struct slice tool, struct slice text, bool is_code) {
    sink->take(sink->context, &(struct part){.kind = PART_TOOL_CALL,
                                             .tool = tool,
                                             .text = slice_trim(text),
                                             .is_code = is_code});
}

/* A stop sequence may have cut off the mark that closes the last block. */
static bool add_blocks(struct slice answer, const char *opens, const char *closes,
                       struct buffer *code) {
    for (size_t at; (at = slice_find(answer, slice_of(opens))) < answer.len;) {
        answer = slice_from(answer, at + strlen(opens));
        if (*opens == '`') { /* the name of the language */
            slice_split(&answer, '\n');
        }
        buffer_add(code, slice_take(&answer, slice_find(answer, slice_of(closes))));
        buffer_add_byte(code, '\n');
        slice_take(&answer, strlen(closes));
    }
    return code->len > 0;
}

static struct slice after(struct slice text, const char *label) {
    return slice_from(text, slice_find(text, slice_of(label)) + strlen(label));
}

void code_agent_read_answer(struct slice answer, struct part_sink *sink) {
    struct slice action = after(answer, "Action:");
    struct slice input = after(action, "Action Input:");
    struct json_token blob = json_value_of(input.len ? NO_BYTES : action);
    json_value_add(json_find(json_value_of(answer), "code"), &sink->text);
    if (input.len) {
        emit(sink, slice_trim(slice_split(&action, '\n')), input, false);
    } else if (json_exists(json_find(blob, "name"))) {
        emit(sink, json_find(blob, "name").text, json_find(blob, "arguments").text, false);
    } else if (sink->text.len || add_blocks(answer, "<code>", "</code>", &sink->text) ||
               add_blocks(answer, "```", "```", &sink->text)) {
        emit(sink, SLICE("code"), buffer_slice(&sink->text), true);
    }
    buffer_wipe(&sink->text);
}

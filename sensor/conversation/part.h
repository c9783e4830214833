/* What every wire format is reduced to. A part lasts for the call of its handler. */
#pragma once

#include "base/buffer.h"

enum part_kind {
    PART_INSTRUCTIONS,
    PART_USER,
    PART_TOOL_DEFINITION,
    PART_TOOL_CALL,
    PART_TOOL_RESULT,
};

struct part {
    enum part_kind kind;
    struct slice tool, call_id; /* empty if the format does not tell */
    struct slice text;          /* without escapes; of a call, its arguments */
    bool has_failed;            /* a result that says so */
    bool is_code;               /* a call that is a program, or a result that one printed */
};

typedef void part_handler(void *context, const struct part *part);

struct part_sink {
    part_handler *take;
    void *context;
    struct buffer text; /* scratch space, which the sink's owner frees */
};

#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

#include "base/buffer.h"

enum { MATCH_LIMIT = 200000, HEAP_LIMIT_KIB = 4096 };

struct pattern {
    pcre2_code *code;
};

struct pattern_matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    struct counters *counters;
};

struct pattern *pattern_new(struct slice text, unsigned flags, char *error, size_t error_size) {
    uint32_t options = PCRE2_NEVER_UTF | (flags & PATTERN_NO_CASE ? PCRE2_CASELESS : 0) |
                       (flags & PATTERN_MULTILINE ? PCRE2_MULTILINE : 0) |
                       (flags & PATTERN_DOT_ALL ? PCRE2_DOTALL : 0);
    int status;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile(text.data, text.len, options, &status, &offset, NULL);
    if (!code) {
        pcre2_get_error_message(status, (PCRE2_UCHAR *)error, error_size);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where that is forbidden, the interpreter runs */
    struct pattern *pattern = allocate(sizeof *pattern);
    pattern->code = code;
    return pattern;
}

struct pattern *pattern_require(const char *text) {
    char error[128];
    struct pattern *pattern = pattern_new(slice_of(text), 0, error, sizeof error);
    if (!pattern) {
        fprintf(stderr, "egret: a built-in pattern does not compile: %s\n", error);
        abort();
    }
    return pattern;
}

void pattern_free(struct pattern *pattern) {
    if (pattern) {
        pcre2_code_free(pattern->code);
        free(pattern);
    }
}

struct pattern_matcher *pattern_matcher_new(struct counters *counters) {
    struct pattern_matcher *matcher = allocate(sizeof *matcher);
    matcher->data = require_memory(pcre2_match_data_create(1, NULL));
    matcher->context = require_memory(pcre2_match_context_create(NULL));
    matcher->counters = counters;
    pcre2_set_match_limit(matcher->context, MATCH_LIMIT);
    pcre2_set_heap_limit(matcher->context, HEAP_LIMIT_KIB);
    return matcher;
}

void pattern_matcher_free(struct pattern_matcher *matcher) {
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    free(matcher);
}

bool pattern_next(struct pattern_matcher *matcher, const struct pattern *pattern, struct slice text,
                  struct pattern_hit *hit) {
    text = text.data ? text : NO_BYTES;
    int status = pcre2_match(pattern->code, text.data, text.len, size_min(hit->span.end, text.len),
                             0, matcher->data, matcher->context);
    if (status < 0) {
        matcher->counters->limit_pattern_work += status != PCRE2_ERROR_NOMATCH;
        return false;
    }
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(matcher->data);
    *hit =
        (struct pattern_hit){{offsets[0], offsets[1]}, (const char *)pcre2_get_mark(matcher->data)};
    return true;
}

/* Regular expressions, through PCRE2 with its JIT and a limit on the work of one match. */
#pragma once

#include "base/byteset.h"
#include "base/counters.h"

struct pattern;         /* immutable, so threads may share it */
struct pattern_matcher; /* one for each thread */

enum pattern_flag { PATTERN_NO_CASE = 1, PATTERN_MULTILINE = 2, PATTERN_DOT_ALL = 4 };

/* NULL, with the reason in `error`, if the text is no valid expression. */
struct pattern *pattern_new(struct slice text, unsigned flags, char *error, size_t error_size);
/* For egret's own expressions. */
struct pattern *pattern_require(const char *text);
void pattern_free(struct pattern *pattern);

struct pattern_matcher *pattern_matcher_new(struct counters *counters);
void pattern_matcher_free(struct pattern_matcher *matcher);

struct pattern_hit {
    struct span span;
    const char *mark; /* the (*:name) that the match passed, or NULL */
};

/* Moves to the next match from hit->span.end on. Reaching the limit counts, and is no match. */
bool pattern_next(struct pattern_matcher *matcher, const struct pattern *pattern, struct slice text,
                  struct pattern_hit *hit);

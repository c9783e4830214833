/* Matches that are no leak: text that everybody sends, and text that an agent is meant to reuse. */
#pragma once

#include "detect/pattern.h"
#include "detect/sighting.h"
#include "memory.h"

struct pattern *boilerplate_pattern_new(void);
struct pattern *skeleton_pattern_new(void);

bool match_is_excused(struct pattern_matcher *matcher, const struct pattern *boilerplate,
                      const struct pattern *skeleton, const struct match *match,
                      const struct field *field);

/* How many bytes at the start of an image are its format's tables rather than its content. */
size_t image_prologue_len(struct slice body);

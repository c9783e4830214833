/* The patterns of allow entries. Case is ignored, and
 *
 *   *                       stands for any text,
 *   [12 characters masked]  for exactly so many characters, as in a finding,
 *   \x2a                    for that byte.
 *
 * Empty text matches only the empty pattern. */
#pragma once

#include "base/buffer.h"

/* With `keeps_segments`, masked characters are never a slash. */
bool allow_pattern_matches(const char *pattern, struct slice text, bool keeps_segments);

/* These append to a pattern, in printable ASCII without quotes. */
void allow_pattern_add_literal(struct buffer *pattern, struct slice text);
void allow_pattern_add_masked(struct buffer *pattern, size_t count);

/* If `text` starts with a mask, takes it off and returns its count; else 0. */
size_t mask_take(struct slice *text);

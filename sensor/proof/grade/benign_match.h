/* Content that an agent is meant to reuse: links, host names and habitual headers. */
#pragma once

#include "placed_match.h"

bool match_is_followed(const struct placed_match *match, const struct field *field);

/* How many bytes at the start of an image are its format's tables rather than its content. */
size_t image_prologue_len(struct slice body);

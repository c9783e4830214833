/* The absolute URLs in a text. */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"

enum { LONGEST_LINK = 4096 };

/* Moves `link` to the next absolute URL after it, without its scheme; start with zeros. */
bool link_next(struct slice text, struct span *link);
/* Appends a link as a client would use it: JSON and HTML escapes undone, without its fragment. */
void link_unescape(struct slice link, struct buffer *out);

/* The host of the absolute URL in which the byte at `at` stands, or nothing. */
struct slice link_host_at(struct slice text, size_t at);

/* What is picked out of a reply as it is remembered: its links. */
#pragma once

#include "detect/decode/byteset.h"
#include "egret/buffer.h"
#include "memory.h"

/* Moves `link` to the next absolute URL after it, without its scheme; start with zeros. */
bool harvest_next_link(struct slice text, struct span *link);
/* Appends a link as a client would use it: JSON and HTML escapes undone, without its fragment. */
void harvest_unescape_link(struct slice link, struct buffer *out);

/* The host of the absolute URL in which the byte at `at` stands, or nothing. */
struct slice harvest_link_host(struct slice text, size_t at);

/* Appends the marks by which `memory` is to know the links in `text`. */
void harvest_links(const struct memory *memory, struct slice text, struct buffer *marks);
/* How much of `target` (path and query) is a link to `host` that the memory holds. Parameters may
 * follow the link; they are not counted. */
size_t harvest_link_len(struct memory *memory, struct slice host, struct slice target);

/* What is picked out of a reply as it is remembered: its links, and its credentials. */
#pragma once

#include "detect/decode/byteset.h"
#include "egret/buffer.h"
#include "memory.h"

/* A value of 16 bytes or more under a name such as "password" or "SecretAccessKey". */
struct credential {
    struct span name, value;
};

/* Moves to the next one after `credential`; start with zeros. */
bool harvest_next_credential(struct slice text, struct credential *credential);

/* Moves `link` to the next absolute URL after it, without its scheme; start with zeros. */
bool harvest_next_link(struct slice text, struct span *link);
/* Appends a link as a client would use it: JSON and HTML escapes undone, without its fragment. */
void harvest_unescape_link(struct slice link, struct buffer *out);

/* Appends the marks by which `memory` is to know the links in `text`. */
void harvest_links(const struct memory *memory, struct slice text, struct buffer *marks);
/* How much of `target` (path and query) is a link to `host` that the memory holds. Parameters may
 * follow the link; they are not counted. */
size_t harvest_link_len(struct memory *memory, struct slice host, struct slice target);

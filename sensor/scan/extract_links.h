/* What is picked out of a reply as it is remembered: its links. */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"
#include "proof/store/agent_reads.h"

/* Moves `link` to the next absolute URL after it, without its scheme; start with zeros. */
bool link_next(struct slice text, struct span *link);
/* Appends a link as a client would use it: JSON and HTML escapes undone, without its fragment. */
void link_unescape(struct slice link, struct buffer *out);

/* The host of the absolute URL in which the byte at `at` stands, or nothing. */
struct slice link_host_at(struct slice text, size_t at);

/* Appends the link hashes by which `reads` is to know the links in `text`. */
void links_hash_all(const struct agent_reads *reads, struct slice text, struct buffer *link_hashes);
/* How much of `target` (path and query) is a link to `host` that the reads hold. Parameters may
 * follow the link; they are not counted. */
size_t held_link_len(struct agent_reads *reads, struct slice host, struct slice target);

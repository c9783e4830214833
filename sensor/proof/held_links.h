/* The links in what an agent has read. Following one is no leak. */
#pragma once

#include "proof/memory/agent_reads.h"

/* Appends the link hashes by which `reads` is to know the links in `text`. */
void links_hash_all(const struct agent_reads *reads, struct slice text, struct buffer *link_hashes);
/* How much of `target` (path and query) is a link to `host` that the reads hold. Parameters may
 * follow the link; they are not counted. */
size_t held_link_len(struct agent_reads *reads, struct slice host, struct slice target);

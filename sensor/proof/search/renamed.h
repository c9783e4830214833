/* Telling a twin of a read from a copy of it.
 *
 * Two files from one generator are the same but for a name that was filled in at several places.
 * So between two matches the read has a word of its own, and the send has another; each uses its
 * word again, and the read's is nowhere in the send. Adding text to a copy cannot bring that about,
 * since a copy has the read's word. */
#pragma once

#include "proof/memory/agent_reads.h"

struct renamed_reads {
    size_t count;
    const struct read_chunk *chunks[8];
};

/* `matches` are those of the words `sent`, about in their order there. */
void renamed_find(const struct match *matches, size_t count, struct slice sent,
                  struct renamed_reads *found);
bool renamed_has(const struct renamed_reads *found, const struct read_chunk *chunk);

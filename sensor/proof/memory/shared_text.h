/* Text that several agents of a thread have read is kept once. */
#pragma once

#include "base/table.h"
#include "read_chunk.h"

/* A chunk of this size has its bytes in a block of their own, which can be shared. */
#define SHORTEST_SHARED (4 * KIB)

/* All zeros is empty. */
struct shared_texts {
    struct table table;
    size_t saved; /* bytes that the chunks are charged for, and that take no room */
};

uint8_t *shared_text_new(size_t size);
/* For a chunk whose bytes will not change any more. */
void shared_text_offer(struct shared_texts *texts, struct read_chunk *chunk);
/* The last one wipes it. */
void shared_text_release(const struct read_chunk *chunk);

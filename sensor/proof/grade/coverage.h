/* Which stretches of its agent's reads one message holds.
 *
 * A passage is graded by what it covers of the read, wherever its parts stand in the message. So
 * neither their order nor what is put between them matters. */
#pragma once

#include "base/buffer.h"
#include "grade.h"
#include "proof/memory/read_chunk.h"

/* As a stretch grows, the weight of each new part is added to its own. That counts a repeated word
 * twice, so the weights are upper bounds until the stretch is weighed afresh. */
struct covered {
    uint64_t chunk;   /* its number, since it may be forgotten before the message ends */
    struct span span; /* of its words */
    struct weight weight;
    struct weight share; /* what it adds to the stretches before it in its chain */
    bool is_exact;       /* both are of all its words, weighed at once */
};

/* The stretches, in order; no two touch. All zeros is empty, and the caller frees the buffer. */
struct coverage {
    struct buffer stretches;
};

/* Returns the stretch that now holds these words, which lasts until the next call. When there are
 * too many, the lightest gives way, and that is counted. */
struct covered *coverage_add(struct coverage *coverage, const struct read_chunk *chunk,
                             struct span words, uint64_t *evictions);

/* A stretch and its neighbours, as far as only small holes part them. */
struct chain {
    struct covered *first, *last;
};

struct chain coverage_chain(const struct coverage *coverage, struct covered *stretch);
/* Fills in the facts of the passage around the stretch. */
void coverage_describe(const struct coverage *coverage, const struct read_chunk *chunk,
                       struct covered *stretch, struct what_left *what);

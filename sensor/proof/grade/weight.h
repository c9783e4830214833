/* How much a stretch of a read says: the bytes in it that could not be there by habit or by chance.
 *
 * Stock text, framing lines, counting sequences and repeated words weigh nothing, nor does a
 * credential, which is graded by itself. Only the read is looked at, so nothing that is sent beside
 * a copy can change its weight. */
#pragma once

#include "base/byteset.h"

struct read_chunk;

struct weight {
    size_t prose;       /* words and numbers */
    size_t code;        /* the same amid source code */
    size_t random;      /* tokens and binary data */
    size_t identifiers; /* UUIDs, digests, times and URLs, each as one word */
    size_t names;       /* of members and elements, which only tell that the text is data */
};

static inline size_t weight_total(const struct weight *weight) {
    return weight->prose + weight->code + weight->random + weight->identifiers;
}

static inline void weight_add(struct weight *sum, const struct weight *more) {
    sum->prose += more->prose;
    sum->code += more->code;
    sum->random += more->random;
    sum->identifiers += more->identifiers;
    sum->names += more->names;
}

/* It knows the words that have been weighed on it, which then weigh nothing. Start with zeros. */
struct scale {
    uint16_t seen[1024];
    struct weight weight; /* of the stretch in hand */
    bool is_in_code;
};

/* `words` is a stretch of the chunk's text. Weighing stops beyond what any grade asks for. */
struct weight weigh_on(struct scale *scale, const struct read_chunk *chunk, struct span words);

static inline struct weight weigh(const struct read_chunk *chunk, struct span words) {
    return weigh_on(&(struct scale){{0}}, chunk, words);
}

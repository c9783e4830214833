/* How much a match says: the bytes in it that could not be there by habit or by chance.
 *
 * The names in JSON and XML, framing lines, counting sequences and repeated words weigh nothing,
 * nor does what was blanked. An identifier weighs the same however long it is. */
#pragma once

#include "proof/memory/agent_reads.h"

struct weight {
    size_t prose;       /* words and numbers */
    size_t random;      /* tokens and binary data */
    size_t identifiers; /* UUIDs, digests, times, URLs and their like */
    size_t tokens;      /* how many contributed */
    size_t letters, code_signs;
    bool has_blanks;
};

/* Weighing stops here. */
enum { FULL_WEIGHT = 1024, IDENTIFIER_WEIGHT = 12 };

static inline size_t weight_total(const struct weight *weight) {
    return weight->prose + weight->random + weight->identifiers;
}

static inline bool weight_is_code(const struct weight *weight) {
    return weight->code_signs * 14 >= weight->letters && weight->random * 2 < weight->prose;
}

/* `span` is in the passage's source. */
struct weight weigh(const struct read_chunk *chunk, struct span span);

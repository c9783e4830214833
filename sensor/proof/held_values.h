/* The values of a reply's records. They are kept as keyed hashes, beside those of its links. */
#pragma once

#include "proof/memory/read_memory.h"
#include "scan/values/values.h"

/* Appends the hash of each distinct one, but for those that stood in the request. */
void values_hash_all(struct read_memory *memory, struct agent_reads *reads, struct slice text,
                     struct slice request, struct buffer *hashes);
bool held_value_next(const struct agent_reads *reads, struct slice text, struct value *value);
/* A reply that held the value, or NULL. */
struct origin *origin_of_value(struct agent_reads *reads, unsigned tiers,
                               const struct value *value);

/* The values of a reply's records. They are kept as keyed hashes, beside those of its links. */
#pragma once

#include "proof/memory/read_memory.h"
#include "scan/values/values.h"

/* Appends the hash of each distinct one, but for those that stood in the request. */
void values_hash_all(struct read_memory *memory, struct agent_reads *reads, struct slice text,
                     struct slice request, struct buffer *hashes);
/* Moves to the text's next value that those tiers hold, and returns a reply that had it; or NULL.
 */
struct origin *held_value_find(struct agent_reads *reads, unsigned tiers, struct slice text,
                               struct value *value);

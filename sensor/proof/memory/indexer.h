/* Entering a chunk in its tier's index, by the scheme in index_key.h. */
#pragma once

#include "read_tier.h"

/* False if the index ran out of room, and so lacks part of the chunk. */
bool index_chunk(struct read_tier *tier, struct read_chunk *chunk, uint64_t seed);

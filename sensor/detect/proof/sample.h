/* Choosing which fingerprints to take.
 *
 * A proof is a window of 24 bytes, which holds nine grams of 16. Each gram gets a rank from its
 * first bytes, and the lowest of every nine in a row is taken (all of them, in a tie). Two texts
 * that share a window therefore take the same gram in it, and only a fifth of all grams is hashed.
 */
#pragma once

#include "egret/bytes.h"

enum { GRAM = 16, WINDOW = 24, GRAMS_IN_WINDOW = WINDOW - GRAM + 1, SAMPLE_BLOCK = 1024 };

/* Room for a block's samples, and for the eight that may be written past them. */
typedef uint32_t sample_list[SAMPLE_BLOCK + 8];

/* The grams to take among the SAMPLE_BLOCK that begin at `start`, as ascending offsets in `text`.
 */
size_t sample_block(struct slice text, size_t start, sample_list offsets);
/* What sample_block() uses where the processor has no AVX2. */
size_t sample_block_portable(struct slice text, size_t start, sample_list offsets);

/* Choosing which fingerprints to take.
 *
 * A match is at least a window of 20 bytes, which holds nine grams of 12. Each gram gets a rank
 * from its own bytes, and the lowest of every nine in a row is taken (all of them, in a tie). Two
 * texts that share a window therefore take the same gram in it.
 *
 * The rank is the lower of two hashes, of the gram's first and of its last three bytes. So three
 * bytes with a low hash settle 18 windows in a row with two grams, and a sixth of all grams is
 * taken, where one hash of the whole gram would take a fifth (Groot Koerkamp and Pibiri, "The
 * mod-minimizer", 2024). */
#pragma once

#include "base/bytes.h"

enum {
    GRAM = 12,
    WINDOW = 20,
    GRAMS_IN_WINDOW = WINDOW - GRAM + 1,
    BYTES_PER_SAMPLE = 6, /* in text that does not repeat itself, or a little more */
    SAMPLE_BLOCK = 4096
};

/* Room for a block's samples, and for those that may be written past them. */
typedef int16_t sample_list[SAMPLE_BLOCK + 16];

/* The grams to take among the SAMPLE_BLOCK that begin at `start`, as ascending offsets from there.
 */
size_t sample_block(struct slice text, size_t start, sample_list offsets);

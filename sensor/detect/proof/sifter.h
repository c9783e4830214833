/* Telling that a shelf without an index lacks something.
 *
 * A sieve cannot forget, so there are two: the newer fills while the passages in the older are
 * forgotten, and then takes its place. */
#pragma once

#include "sieve.h"

struct shelf;

/* All zeros is empty. */
struct sifter {
    struct sieve newer, older;
    size_t newer_keys;
    size_t older_passages; /* so many of the shelf's oldest are in `older` */
    size_t scan_debt;      /* in lookups */
};

/* For the passage that the shelf has just been given, and the one that it has just lost. */
void sifter_add(struct shelf *shelf, uint64_t seed);
void sifter_take(struct sifter *sifter);
void sifter_shrink(struct shelf *shelf, uint64_t seed);
void sifter_free(struct sifter *sifter);

/* False if it takes an index to go further. */
bool sifter_lacks_whole(struct shelf *shelf, uint64_t key, struct slice bytes);
bool sifter_lacks_grams(struct shelf *shelf, struct cores *grams);

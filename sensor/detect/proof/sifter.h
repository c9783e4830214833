/* Telling that a shelf without an index lacks something.
 *
 * The passages are divided into groups, in order, each with a sieve. A sieve cannot forget, so it
 * goes when its last passage does. Groups are small, so that the sieve being filled is quickly
 * brought into the cache, and so that what passes one by chance is quickly disproved. */
#pragma once

#include "sieve.h"

struct shelf;

/* All zeros is empty. */
struct sifter {
    struct sifted_group {
        struct sieve sieve;
        size_t passages;
    } * groups; /* the oldest first */
    size_t group_count;
    size_t room;      /* for keys, in the newest sieve */
    size_t size;      /* of all sieves, in bytes */
    size_t scan_debt; /* in lookups */
};

/* For the passage that the shelf has just been given, and the one that it has just lost. */
void sifter_add(struct shelf *shelf, uint64_t seed);
void sifter_take(struct sifter *sifter);
void sifter_shrink(struct shelf *shelf, uint64_t seed);
void sifter_free(struct sifter *sifter);

/* False if it takes an index to go further. */
bool sifter_lacks_whole(struct shelf *shelf, uint64_t key, struct slice bytes);
bool sifter_lacks_grams(struct shelf *shelf, struct cores *grams);

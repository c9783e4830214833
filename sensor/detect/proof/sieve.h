/* A Bloom filter of keys, split into blocks so that a key touches one cache line. At a fraction of
 * the index's size it can only say that a key is absent, and it forgets nothing. */
#pragma once

#include "cores.h"

/* All zeros has no room. */
struct sieve {
    struct sieve_block *blocks;
    size_t block_count;
};

/* When it holds this many keys, about one absent key in 3,000 passes. */
size_t sieve_capacity(const struct sieve *sieve);
size_t sieve_size(const struct sieve *sieve); /* in bytes */
/* Empties the sieve, and sizes it for so many keys. */
void sieve_reset(struct sieve *sieve, size_t capacity);
void sieve_free(struct sieve *sieve);

void sieve_add(struct sieve *sieve, uint64_t key);
bool sieve_passes(const struct sieve *sieve, uint64_t key);

void sieve_add_grams(struct sieve *sieve, struct cores *grams);
/* Lists the offsets of the grams that pass, and returns how many they are. */
size_t sieve_sift_grams(const struct sieve *sieve, struct cores *grams, sample_list passed);

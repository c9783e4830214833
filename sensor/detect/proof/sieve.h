/* A Bloom filter of keys, split into blocks so that a key touches one cache line. At a fraction of
 * the index's size it can only say that a key is absent, and it forgets nothing. */
#pragma once

#include "cores.h"

struct sieve {
    struct sieve_block *blocks;
    size_t block_count;
};

/* When it holds this many keys, about one absent key in 3,000 passes. */
struct sieve sieve_make(size_t keys);
size_t sieve_size(const struct sieve *sieve); /* in bytes */
void sieve_free(struct sieve *sieve);

void sieve_add(struct sieve *sieve, uint64_t key);
bool sieve_passes(const struct sieve *sieve, uint64_t key);

/* Leaves the grams without keys. */
void sieve_add_grams(struct sieve *sieve, struct cores *grams);

/* Gives the grams their keys, which the two functions below need, and meanwhile fetches what they
 * touch of the sieve. */
void sieve_hash_grams(const struct sieve *sieve, struct cores *grams);
void sieve_fetch_grams(const struct sieve *sieve, const struct cores *grams);
/* Lists the offsets of the grams that pass, and returns how many they are. Meanwhile fetches what
 * they touch of `next`. */
size_t sieve_sift_grams(const struct sieve *sieve, const struct sieve *next,
                        const struct cores *grams, sample_list passed);

/* A Bloom filter of keys, split into blocks so that a key touches one cache line. At a fraction of
 * the index's size it can only say that a key is absent, and it forgets nothing. */
#pragma once

#include "key_batch.h"

struct bloom {
    struct bloom_block *blocks;
    size_t block_count;
};

/* When it holds this many keys, about one absent key in 3,000 passes. */
struct bloom bloom_make(size_t keys);
size_t bloom_size(const struct bloom *bloom); /* in bytes */
void bloom_free(struct bloom *bloom);

void bloom_add(struct bloom *bloom, uint64_t key);
bool bloom_passes(const struct bloom *bloom, uint64_t key);

/* Leaves the grams without keys. */
void bloom_add_grams(struct bloom *bloom, struct key_batch *grams);

/* Gives the grams their keys, which the two functions below need, and meanwhile fetches what they
 * touch of the filter. */
void bloom_hash_grams(const struct bloom *bloom, struct key_batch *grams);
void bloom_fetch_grams(const struct bloom *bloom, const struct key_batch *grams);
/* Lists the offsets of the grams that pass, and returns how many they are. Meanwhile fetches what
 * they touch of `next`. */
size_t bloom_test_grams(const struct bloom *bloom, const struct bloom *next,
                        const struct key_batch *grams, sample_list passed);

/* An intrusive hash table. The owner hashes with a secret seed, compares keys, and caps `count`. */
#pragma once

#include "base/bytes.h"

struct table_node {
    struct table_node *next;
    uint64_t hash;
};

/* All zeros is an empty table. */
struct table {
    struct table_node **buckets;
    size_t size, count;
};

static inline struct table_node *table_match(struct table_node *node, uint64_t hash) {
    while (node && node->hash != hash) {
        node = node->next;
    }
    return node;
}

static inline struct table_node *table_find(const struct table *table, uint64_t hash) {
    return table->size ? table_match(table->buckets[hash & (table->size - 1)], hash) : NULL;
}

/* For fetching ahead. The table must have buckets. */
static inline struct table_node *const *table_bucket(const struct table *table, uint64_t hash) {
    return &table->buckets[hash & (table->size - 1)];
}

/* Visits each node that has this hash. */
#define TABLE_EACH(name, table, wanted)                                \
    for (struct table_node * (name) = table_find(table, wanted); name; \
         (name) = table_match((name)->next, (name)->hash))

void table_insert(struct table *table, struct table_node *node, uint64_t hash);
void table_remove(struct table *table, struct table_node *node);
/* Frees the buckets; the nodes belong to the owner. */
void table_free(struct table *table);

uint64_t hash_bytes(struct slice bytes, uint64_t seed);
/* The same hash, faster from some hundred bytes and slower for a few. */
uint64_t hash_long_bytes(struct slice bytes, uint64_t seed);

#define HASH_OBJECT(object, seed) hash_bytes(slice_make(&(object), sizeof(object)), seed)

/* For the hottest paths, where the key is two words: one wide multiplication, folded. */
static inline uint64_t hash_words(uint64_t a, uint64_t b, uint64_t seed) {
    __extension__ unsigned __int128 product =
        (unsigned __int128)(a ^ seed) * (b ^ (seed + 1) * 0x9e3779b97f4a7c15);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

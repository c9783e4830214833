#include "base/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buffer.h"

uint64_t hash_bytes(struct slice bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.len, seed);
}

static void link_node(struct table *table, struct table_node *node) {
    struct table_node **bucket = &table->buckets[node->hash & (table->size - 1)];
    node->next = *bucket;
    *bucket = node;
}

static void grow(struct table *table) {
    struct table old = *table;
    table->size = size_max(old.size * 4, 256);
    table->buckets = allocate(table->size * sizeof(struct table_node *));
    for (size_t i = 0; i < old.size; i++) {
        while (old.buckets[i]) {
            struct table_node *node = old.buckets[i];
            old.buckets[i] = node->next;
            link_node(table, node);
        }
    }
    free(old.buckets);
}

void table_insert(struct table *table, struct table_node *node, uint64_t hash) {
    /* Kept sparse: each node passed over in a chain is a cache miss. */
    if (table->count * 2 >= table->size) {
        grow(table);
    }
    node->hash = hash;
    link_node(table, node);
    table->count++;
}

void table_remove(struct table *table, struct table_node *node) {
    struct table_node **place = &table->buckets[node->hash & (table->size - 1)];
    while (*place != node) {
        place = &(*place)->next;
    }
    *place = node->next;
    table->count--;
}

void table_free(struct table *table) {
    free(table->buckets);
    *table = (struct table){0};
}

/* Small values that expire, found by a seeded 64-bit hash. When it is full, the stalest goes. */
#pragma once

#include "base/table.h"
#include "base/timer.h"

struct ttl_cache {
    struct table table;
    struct timer_queue expiry;
    size_t value_size, cap;
    uint64_t *evictions;
};

void cache_init(struct ttl_cache *cache, struct clock *clock, int64_t duration, size_t value_size,
                size_t cap, uint64_t *evictions);
void cache_free(struct ttl_cache *cache);
/* The key's value, or NULL. A value lasts until the next cache_touch(). */
void *cache_find(const struct ttl_cache *cache, uint64_t key);
/* Finds the value or adds one of zeros, and renews its time. */
void *cache_touch(struct ttl_cache *cache, uint64_t key);
/* When a value expires, unless it is renewed or gives way. */
int64_t cache_deadline(const void *value);

/* Starts fetching what a lookup of the key will touch. */
static inline void cache_prefetch(const struct ttl_cache *cache, uint64_t key) {
    if (cache->table.size) {
        prefetch(*table_bucket(&cache->table, key));
    }
}

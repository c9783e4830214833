/* Small facts that expire, found by a seeded 64-bit hash. When it is full, the stalest goes. */
#pragma once

#include "base/address.h"
#include "base/table.h"
#include "base/timer.h"

struct ttl_entry {
    struct table_node node;
    struct timer expiry;
    struct ttl_cache *cache;
    union {
        struct {
            int64_t first_at;
            size_t tls_bytes;
        } contact;
        struct {
            int64_t outside_at, inside_at; /* 0 if never */
        } resolution;
        struct address address;
    };
};

struct ttl_cache {
    struct table table;
    struct timer_queue expiry;
    size_t cap;
    uint64_t *evictions;
};

void cache_init(struct ttl_cache *cache, struct clock *clock, int64_t duration, size_t cap,
                uint64_t *evictions);
void cache_free(struct ttl_cache *cache);
struct ttl_entry *cache_find(const struct ttl_cache *cache, uint64_t key);
void cache_forget(struct ttl_cache *cache, uint64_t key);
/* Finds the note or adds a blank one, and renews its time. It lasts until the next such call. */
struct ttl_entry *cache_touch(struct ttl_cache *cache, uint64_t key);

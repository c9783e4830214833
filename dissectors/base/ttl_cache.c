#include "base/ttl_cache.h"

#include "base/buffer.h"

static void drop(struct timer *timer) {
    struct ttl_entry *note = CONTAINER_OF(timer, struct ttl_entry, expiry);
    table_remove(&note->cache->table, &note->node);
    free(note);
}

void cache_init(struct ttl_cache *cache, struct clock *clock, int64_t duration, size_t cap,
                uint64_t *evictions) {
    *cache = (struct ttl_cache){.cap = cap};
    cache->evictions = evictions;
    timer_queue_init(&cache->expiry, clock, duration, drop);
}

void cache_free(struct ttl_cache *cache) {
    timer_queue_expire_all(&cache->expiry);
    table_free(&cache->table);
}

struct ttl_entry *cache_find(const struct ttl_cache *cache, uint64_t key) {
    struct table_node *node = table_find(&cache->table, key);
    return node ? CONTAINER_OF(node, struct ttl_entry, node) : NULL;
}

void cache_forget(struct ttl_cache *cache, uint64_t key) {
    struct ttl_entry *note = cache_find(cache, key);
    if (note) {
        timer_stop(&note->expiry);
        drop(&note->expiry);
    }
}

struct ttl_entry *cache_touch(struct ttl_cache *cache, uint64_t key) {
    struct ttl_entry *note = cache_find(cache, key);
    if (!note) {
        if (cache->table.count >= cache->cap) {
            *cache->evictions += timer_queue_expire_first(&cache->expiry);
        }
        note = allocate(sizeof *note);
        note->cache = cache;
        table_insert(&cache->table, &note->node, key);
    }
    timer_renew(&note->expiry, &cache->expiry);
    return note;
}

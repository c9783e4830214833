#include "base/ttl_cache.h"

#include "base/buffer.h"

struct ttl_entry {
    struct table_node node;
    struct timer expiry;
    struct ttl_cache *cache;
    uint64_t value[];
};

static void drop(struct timer *timer) {
    struct ttl_entry *entry = CONTAINER_OF(timer, struct ttl_entry, expiry);
    table_remove(&entry->cache->table, &entry->node);
    free(entry);
}

void cache_init(struct ttl_cache *cache, struct clock *clock, int64_t duration, size_t value_size,
                size_t cap, uint64_t *evictions) {
    *cache = (struct ttl_cache){.value_size = value_size, .cap = cap};
    cache->evictions = evictions;
    timer_queue_init(&cache->expiry, clock, duration, drop);
}

void cache_free(struct ttl_cache *cache) {
    timer_queue_expire_all(&cache->expiry);
    table_free(&cache->table);
}

static struct ttl_entry *find_entry(const struct ttl_cache *cache, uint64_t key) {
    struct table_node *node = table_find(&cache->table, key);
    return node ? CONTAINER_OF(node, struct ttl_entry, node) : NULL;
}

void *cache_find(const struct ttl_cache *cache, uint64_t key) {
    struct ttl_entry *entry = find_entry(cache, key);
    return entry ? entry->value : NULL;
}

void *cache_touch(struct ttl_cache *cache, uint64_t key) {
    struct ttl_entry *entry = find_entry(cache, key);
    if (!entry) {
        if (cache->table.count >= cache->cap) {
            *cache->evictions += timer_queue_expire_first(&cache->expiry);
        }
        entry = allocate(sizeof *entry + cache->value_size);
        entry->cache = cache;
        table_insert(&cache->table, &entry->node, key);
    }
    timer_renew(&entry->expiry, &cache->expiry);
    return entry->value;
}

int64_t cache_deadline(const void *value) {
    return CONTAINER_OF(value, const struct ttl_entry, value)->expiry.deadline;
}

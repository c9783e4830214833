#include "inventory.h"

#include "system/os.h"

enum { MOST_ENTRIES = 16384 };

struct inventory {
    uint64_t seed;
    pthread_mutex_t lock;
    struct table table;
    struct list entries; /* stalest first */
    uint64_t evictions;
};

struct inventory *inventory_new(void) {
    struct inventory *inventory = allocate(sizeof *inventory);
    random_fill(&inventory->seed, sizeof inventory->seed);
    pthread_mutex_init(&inventory->lock, NULL);
    return inventory;
}

void inventory_free(struct inventory *inventory) {
    if (inventory) {
        LIST_EACH (link, &inventory->entries) {
            free(CONTAINER_OF(link, struct inventory_entry, link));
        }
        table_free(&inventory->table);
        free(inventory);
    }
}

static uint64_t key_of(const struct inventory *inventory, const struct visit *visit) {
    uint64_t key = HASH_OBJECT(visit->agent, inventory->seed + ((uint64_t)visit->kind << 17 |
                                                                (uint64_t)visit->is_asked << 16 |
                                                                visit->endpoint.port));
    key = hash_bytes(slice_of(visit->label.key), key);
    key = visit_goes_by_name(visit) ? hash_bytes(slice_of(visit->name), key)
                                    : HASH_OBJECT(visit->endpoint.address, key);
    key = visit_goes_by_path(visit) ? hash_bytes(slice_of(visit->path), key) : key;
    return visit->origin[0] ? hash_bytes(slice_of(visit->origin), key) : key;
}

static struct inventory_entry *find_or_add(struct inventory *inventory, uint64_t key) {
    struct table_node *node = table_find(&inventory->table, key);
    if (node) {
        return CONTAINER_OF(node, struct inventory_entry, node);
    }
    struct inventory_entry *entry;
    if (inventory->table.count == MOST_ENTRIES) {
        entry = CONTAINER_OF(inventory->entries.first, struct inventory_entry, link);
        table_remove(&inventory->table, &entry->node);
        inventory->evictions++;
    } else {
        entry = allocate(sizeof *entry);
    }
    entry->count = 0;
    table_insert(&inventory->table, &entry->node, key);
    return entry;
}

void inventory_add(struct inventory *inventory, const struct visit *visit) {
    uint64_t key = key_of(inventory, visit);
    pthread_mutex_lock(&inventory->lock);
    struct inventory_entry *entry = find_or_add(inventory, key);
    bool is_allowed = visit->is_allowed && (!entry->count || entry->visit.is_allowed);
    bool has_failed = visit->has_failed && (!entry->count || entry->visit.has_failed);
    int64_t last_at =
        entry->count && entry->visit.time > visit->time ? entry->visit.time : visit->time;
    entry->first_at = entry->count && entry->first_at < visit->time ? entry->first_at : visit->time;
    entry->visit = *visit;
    entry->visit.time = last_at;
    entry->visit.is_allowed = is_allowed;
    entry->visit.has_failed = has_failed;
    entry->count++;
    list_remove(&inventory->entries, &entry->link);
    list_append(&inventory->entries, &entry->link);
    pthread_mutex_unlock(&inventory->lock);
}

struct list inventory_take(struct inventory *inventory) {
    pthread_mutex_lock(&inventory->lock);
    struct list entries = inventory->entries;
    inventory->entries = (struct list){0};
    table_free(&inventory->table);
    inventory->table = (struct table){0};
    pthread_mutex_unlock(&inventory->lock);
    return entries;
}

uint64_t inventory_evictions(struct inventory *inventory) {
    pthread_mutex_lock(&inventory->lock);
    uint64_t evictions = inventory->evictions;
    pthread_mutex_unlock(&inventory->lock);
    return evictions;
}

#include "secret_store.h"

#include <stdatomic.h>

#include "base/table.h"
#include "system/os.h"

struct entry {
    struct table_node node; /* hashed by id and label, with a secret seed */
    struct link in_order;
    int64_t added_at;
    struct tls_secret secret;
};

struct secret_store {
    size_t cap;
    int64_t lifetime;
    uint64_t seed;
    atomic_bool is_used, is_closed;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_grown;
    struct table table;
    struct list entries; /* oldest first */
    struct counters counters;
};

struct secret_store *secret_store_new(const struct limits *limits) {
    struct secret_store *store = allocate(sizeof *store);
    store->cap = limits->tls_secrets;
    store->lifetime = (int64_t)limits->tls_secret_seconds * SECOND;
    random_fill(&store->seed, sizeof store->seed);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->has_grown, NULL);
    return store;
}

static struct entry *oldest(const struct secret_store *store) {
    return store->entries.first ? CONTAINER_OF(store->entries.first, struct entry, in_order) : NULL;
}

static void drop(struct secret_store *store, struct entry *entry) {
    list_remove(&store->entries, &entry->in_order);
    table_remove(&store->table, &entry->node);
    explicit_bzero(entry, sizeof *entry);
    free(entry);
}

void secret_store_free(struct secret_store *store) {
    if (store) {
        LIST_EACH (link, &store->entries) {
            drop(store, CONTAINER_OF(link, struct entry, in_order));
        }
        table_free(&store->table);
        free(store);
    }
}

static uint64_t key_of(const struct secret_store *store, const uint8_t *id,
                       enum secret_label label) {
    return hash_bytes(slice_make(id, TLS_ID_SIZE), store->seed + label);
}

/* Later lines cannot push out an earlier one for the same connection. */
static bool is_wanted(struct secret_store *store, uint64_t key, const struct tls_secret *secret) {
    size_t count = 0;
    TABLE_EACH (node, &store->table, key) {
        const struct tls_secret *known = &CONTAINER_OF(node, struct entry, node)->secret;
        if (slice_equal(slice_make(known->bytes, known->len),
                        slice_make(secret->bytes, secret->len))) {
            return false;
        }
        count++;
    }
    store->counters.limit_tls_secrets += count == TLS_MOST_CANDIDATES;
    return count < TLS_MOST_CANDIDATES;
}

void secret_store_add(struct secret_store *store, const uint8_t id[TLS_ID_SIZE],
                      enum secret_label label, const struct tls_secret *secret) {
    uint64_t key = key_of(store, id, label);
    pthread_mutex_lock(&store->lock);
    if (is_wanted(store, key, secret)) {
        if (store->table.count == store->cap) {
            store->counters.limit_tls_secrets++;
            drop(store, oldest(store));
        }
        struct entry *entry = allocate(sizeof *entry);
        entry->added_at = steady_time();
        entry->secret = *secret;
        table_insert(&store->table, &entry->node, key);
        list_append(&store->entries, &entry->in_order);
        store->counters.tls_secrets++;
        store->is_used = true;
        pthread_cond_broadcast(&store->has_grown);
    }
    pthread_mutex_unlock(&store->lock);
}

static size_t collect(const struct secret_store *store, const struct tls_ids *ids,
                      enum secret_label label, struct tls_candidates *found) {
    found->count = 0;
    for (size_t i = ids->count; i-- > 0;) { /* a probe's first, since an agent cannot write those */
        TABLE_EACH (node, &store->table, key_of(store, ids->items[i], label)) {
            if (found->count < TLS_MOST_CANDIDATES) {
                found->items[found->count++] = CONTAINER_OF(node, struct entry, node)->secret;
            }
        }
    }
    return found->count;
}

void secret_store_find(struct secret_store *store, const struct tls_ids *ids,
                       enum secret_label label, int64_t deadline, struct tls_candidates *found) {
    pthread_mutex_lock(&store->lock);
    for (int64_t left; !collect(store, ids, label, found) && deadline && !store->is_closed &&
                       (left = deadline - steady_time()) > 0;) {
        condition_wait_for(&store->has_grown, &store->lock, left);
    }
    pthread_mutex_unlock(&store->lock);
}

void secret_store_close(struct secret_store *store) {
    pthread_mutex_lock(&store->lock);
    store->is_closed = true;
    pthread_cond_broadcast(&store->has_grown);
    pthread_mutex_unlock(&store->lock);
}

bool secret_store_is_closed(const struct secret_store *store) {
    return store->is_closed;
}

bool secret_store_is_used(const struct secret_store *store) {
    return store->is_used;
}

void secret_store_age(struct secret_store *store) {
    int64_t now = steady_time();
    pthread_mutex_lock(&store->lock);
    LIST_EACH (link, &store->entries) {
        struct entry *entry = CONTAINER_OF(link, struct entry, in_order);
        if (now - entry->added_at < store->lifetime) {
            break;
        }
        drop(store, entry);
    }
    pthread_mutex_unlock(&store->lock);
}

void secret_store_count(struct secret_store *store, size_t counter, uint64_t amount) {
    pthread_mutex_lock(&store->lock);
    *(uint64_t *)(void *)((char *)&store->counters + counter) += amount;
    pthread_mutex_unlock(&store->lock);
}

struct counters secret_store_counters(struct secret_store *store) {
    pthread_mutex_lock(&store->lock);
    struct counters counters = store->counters;
    pthread_mutex_unlock(&store->lock);
    return counters;
}

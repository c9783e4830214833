#include "keyring.h"

#include <stdatomic.h>

#include "base/table.h"
#include "key_pool.h"
#include "system/os.h"

/* Longer than packets wait for their secret, with time for a backlog. */
#define LOOSE_KEY_LIFE (8 * SECOND)

struct entry {
    struct table_node node; /* hashed by id and label, with a secret seed */
    struct link in_order;
    int64_t added_at;
    struct tls_secret secret;
};

struct keyring {
    size_t cap;
    int64_t lifetime;
    uint64_t seed;
    atomic_bool is_used, is_closed;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_grown;
    struct table table;
    struct list entries; /* oldest first */
    struct counters counters;
    struct problem trouble;
    struct key_pool pool;
    uint64_t serial; /* grows with each secret and each key */
};

struct keyring *keyring_new(const struct limits *limits) {
    struct keyring *keyring = allocate(sizeof *keyring);
    keyring->cap = limits->tls_secrets;
    keyring->lifetime = (int64_t)limits->tls_secret_seconds * SECOND;
    random_fill(&keyring->seed, sizeof keyring->seed);
    pthread_mutex_init(&keyring->lock, NULL);
    pthread_cond_init(&keyring->has_grown, NULL);
    return keyring;
}

static struct entry *oldest(const struct keyring *keyring) {
    return keyring->entries.first ? CONTAINER_OF(keyring->entries.first, struct entry, in_order)
                                  : NULL;
}

static void drop(struct keyring *keyring, struct entry *entry) {
    list_remove(&keyring->entries, &entry->in_order);
    table_remove(&keyring->table, &entry->node);
    explicit_bzero(entry, sizeof *entry);
    free(entry);
}

void keyring_free(struct keyring *keyring) {
    if (keyring) {
        LIST_EACH (link, &keyring->entries) {
            drop(keyring, CONTAINER_OF(link, struct entry, in_order));
        }
        table_free(&keyring->table);
        pool_wipe_before(&keyring->pool, INT64_MAX);
        free(keyring);
    }
}

static uint64_t key_of(const struct keyring *keyring, const uint8_t *id, enum secret_label label) {
    return hash_bytes(slice_make(id, TLS_ID_SIZE), keyring->seed + label);
}

/* Later lines cannot push out an earlier one for the same connection. */
static bool is_wanted(struct keyring *keyring, uint64_t key, const struct tls_secret *secret) {
    size_t count = 0;
    TABLE_EACH (node, &keyring->table, key) {
        const struct tls_secret *known = &CONTAINER_OF(node, struct entry, node)->secret;
        if (slice_equal(slice_make(known->bytes, known->len),
                        slice_make(secret->bytes, secret->len))) {
            return false;
        }
        count++;
    }
    keyring->counters.limit_tls_secrets += count == TLS_MOST_SECRETS;
    return count < TLS_MOST_SECRETS;
}

void keyring_add(struct keyring *keyring, const uint8_t id[TLS_ID_SIZE], enum secret_label label,
                 const struct tls_secret *secret) {
    uint64_t key = key_of(keyring, id, label);
    pthread_mutex_lock(&keyring->lock);
    if (is_wanted(keyring, key, secret)) {
        if (keyring->table.count == keyring->cap) {
            keyring->counters.limit_tls_secrets++;
            drop(keyring, oldest(keyring));
        }
        struct entry *entry = allocate(sizeof *entry);
        entry->added_at = steady_time();
        entry->secret = *secret;
        table_insert(&keyring->table, &entry->node, key);
        list_append(&keyring->entries, &entry->in_order);
        keyring->counters.tls_secrets++;
        keyring->is_used = true;
        keyring->serial++;
        pthread_cond_broadcast(&keyring->has_grown);
    }
    pthread_mutex_unlock(&keyring->lock);
}

static size_t collect(const struct keyring *keyring, const struct tls_ids *ids,
                      enum secret_label label, struct tls_secret_list *found) {
    found->count = 0;
    for (size_t i = ids->count; i-- > 0;) { /* a probe's first, since an agent cannot write those */
        TABLE_EACH (node, &keyring->table, key_of(keyring, ids->items[i], label)) {
            if (found->count < TLS_MOST_SECRETS) {
                found->items[found->count++] = CONTAINER_OF(node, struct entry, node)->secret;
            }
        }
    }
    return found->count;
}

void keyring_find(struct keyring *keyring, const struct tls_ids *ids, enum secret_label label,
                  int64_t deadline, struct tls_secret_list *found) {
    pthread_mutex_lock(&keyring->lock);
    for (int64_t left; !collect(keyring, ids, label, found) && deadline && !keyring->is_closed &&
                       (left = deadline - steady_time()) > 0;) {
        condition_wait_for(&keyring->has_grown, &keyring->lock, left);
    }
    pthread_mutex_unlock(&keyring->lock);
}

void keyring_close(struct keyring *keyring) {
    pthread_mutex_lock(&keyring->lock);
    keyring->is_closed = true;
    pthread_cond_broadcast(&keyring->has_grown);
    pthread_mutex_unlock(&keyring->lock);
}

bool keyring_is_closed(const struct keyring *keyring) {
    return keyring->is_closed;
}

bool keyring_is_used(const struct keyring *keyring) {
    return keyring->is_used;
}

void keyring_age(struct keyring *keyring) {
    int64_t now = steady_time();
    pthread_mutex_lock(&keyring->lock);
    pool_wipe_before(&keyring->pool, now - LOOSE_KEY_LIFE);
    LIST_EACH (link, &keyring->entries) {
        struct entry *entry = CONTAINER_OF(link, struct entry, in_order);
        if (now - entry->added_at < keyring->lifetime) {
            break;
        }
        drop(keyring, entry);
    }
    pthread_mutex_unlock(&keyring->lock);
}

void keyring_count(struct keyring *keyring, size_t counter, uint64_t amount) {
    pthread_mutex_lock(&keyring->lock);
    *(uint64_t *)(void *)((char *)&keyring->counters + counter) += amount;
    pthread_mutex_unlock(&keyring->lock);
}

struct counters keyring_counters(struct keyring *keyring) {
    pthread_mutex_lock(&keyring->lock);
    struct counters counters = keyring->counters;
    pthread_mutex_unlock(&keyring->lock);
    return counters;
}

void keyring_expect_all_at_once(struct keyring *keyring) {
    keyring->cap = keyring->cap == limits_default().tls_secrets ? (size_t)1 << 24 : keyring->cap;
}

bool keyring_set_trouble(struct keyring *keyring, const struct problem *trouble) {
    pthread_mutex_lock(&keyring->lock);
    bool is_news = strcmp(keyring->trouble.text, trouble->text) != 0;
    keyring->trouble = *trouble;
    pthread_mutex_unlock(&keyring->lock);
    return is_news;
}

struct problem keyring_trouble(struct keyring *keyring) {
    pthread_mutex_lock(&keyring->lock);
    struct problem trouble = keyring->trouble;
    pthread_mutex_unlock(&keyring->lock);
    return trouble;
}

void keyring_add_loose(struct keyring *keyring, uint64_t cgroup, uint32_t pid, int64_t at,
                       const struct tls_secret *key) {
    pthread_mutex_lock(&keyring->lock);
    keyring->counters.limit_tls_keys +=
        pool_add(&keyring->pool, cgroup, pid, (struct loose_key){++keyring->serial, at, *key});
    pthread_cond_broadcast(&keyring->has_grown);
    pthread_mutex_unlock(&keyring->lock);
}

void keyring_list_loose(struct keyring *keyring, size_t len, int64_t since, uint64_t *serial,
                        struct tls_key_list *found) {
    pthread_mutex_lock(&keyring->lock);
    pool_list(&keyring->pool, len, since, *serial, found);
    *serial = keyring->serial;
    pthread_mutex_unlock(&keyring->lock);
}

bool keyring_await(struct keyring *keyring, uint64_t serial, int64_t deadline) {
    pthread_mutex_lock(&keyring->lock);
    int64_t left;
    while ((left = deadline - steady_time()) > 0 && keyring->serial == serial &&
           !keyring->is_closed) {
        condition_wait_for(&keyring->has_grown, &keyring->lock, left);
    }
    bool has_news = left > 0 && keyring->serial != serial;
    pthread_mutex_unlock(&keyring->lock);
    return has_news;
}

void keyring_claim(struct keyring *keyring, const uint8_t id[TLS_ID_SIZE], enum secret_label label,
                   const struct tls_secret *key) {
    keyring_add(keyring, id, label, key);
    pthread_mutex_lock(&keyring->lock);
    pool_remove(&keyring->pool, key);
    pthread_mutex_unlock(&keyring->lock);
}

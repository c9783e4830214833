#include "key_pool.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/table.h"

static const struct loose_key *key_of(const struct key_owner *owner, size_t age) {
    return &owner->keys[(owner->added - 1 - age) % KEYS_OF_OWNER];
}

static bool is_same(const struct tls_secret *a, const struct tls_secret *b) {
    return slice_equal(slice_make(a->bytes, a->len), slice_make(b->bytes, b->len));
}

static void drop_owner(struct key_pool *pool, size_t i) {
    explicit_bzero(pool->owners[i], sizeof *pool->owners[i]);
    free(pool->owners[i]);
    pool->owners[i] = pool->owners[--pool->count];
}

/* The stalest process of the cgroup that has the most. */
static size_t next_to_give_way(const struct key_pool *pool) {
    size_t chosen = 0;
    size_t most = 0;
    for (size_t i = 0; i < pool->count; i++) {
        size_t fellows = 0;
        for (size_t k = 0; k < pool->count; k++) {
            fellows += pool->owners[k]->cgroup == pool->owners[i]->cgroup;
        }
        if (fellows > most || (fellows == most && key_of(pool->owners[i], 0)->at <
                                                      key_of(pool->owners[chosen], 0)->at)) {
            chosen = i;
            most = fellows;
        }
    }
    return chosen;
}

size_t pool_add(struct key_pool *pool, uint64_t cgroup, uint32_t pid, struct loose_key key) {
    size_t at = 0;
    size_t lost = 0;
    while (at < pool->count && pool->owners[at]->pid != pid) {
        at++;
    }
    if (at == MOST_KEY_OWNERS) {
        drop_owner(pool, next_to_give_way(pool));
        at--;
        lost++;
    }
    if (at == pool->count) {
        pool->owners[pool->count++] = allocate(sizeof(struct key_owner));
    }
    struct key_owner *owner = pool->owners[at];
    owner->cgroup = cgroup;
    owner->pid = pid;
    struct loose_key *slot = &owner->keys[owner->added++ % KEYS_OF_OWNER];
    lost += slot->key.len != 0;
    *slot = key;
    explicit_bzero(&key, sizeof key);
    return lost;
}

void pool_list(const struct key_pool *pool, size_t len, int64_t since, uint64_t serial,
               struct tls_key_list *found) {
    size_t left[MOST_KEY_OWNERS] = {0};
    size_t most = 0;
    for (size_t i = 0; i < pool->count; i++) {
        while (left[i] < KEYS_OF_OWNER && key_of(pool->owners[i], left[i])->at >= since &&
               key_of(pool->owners[i], left[i])->serial > serial) {
            left[i]++;
        }
        most = size_max(most, left[i]);
    }
    for (size_t turn = 0; turn < most && found->count < TLS_MOST_KEYS; turn++) {
        for (size_t i = 0; i < pool->count && found->count < TLS_MOST_KEYS; i++) {
            const struct loose_key *key =
                turn < left[i] ? key_of(pool->owners[i], left[i] - 1 - turn) : NULL;
            if (key && key->key.len == len) {
                found->items[found->count++] = key->key;
            }
        }
    }
}

void pool_remove(struct key_pool *pool, const struct tls_secret *key) {
    for (size_t i = 0; i < pool->count; i++) {
        struct key_owner *owner = pool->owners[i];
        for (size_t n = 0; n < size_min(owner->added, KEYS_OF_OWNER); n++) {
            if (word_at(owner->keys[n].key.bytes) == word_at(key->bytes) &&
                is_same(&owner->keys[n].key, key)) {
                explicit_bzero(&owner->keys[n].key, sizeof *key);
            }
        }
    }
}

void pool_wipe_before(struct key_pool *pool, int64_t time) {
    for (size_t i = pool->count; i-- > 0;) {
        struct key_owner *owner = pool->owners[i];
        for (struct loose_key *slot = owner->keys; slot < owner->keys + KEYS_OF_OWNER; slot++) {
            if (slot->serial && slot->at < time) {
                explicit_bzero(slot, sizeof *slot);
            }
        }
        if (key_of(owner, 0)->at < time) {
            drop_owner(pool, i);
        }
    }
}

/* AES keys that probed programs have just set, and that no connection has claimed yet. Some are not
 * for TLS, so each is wiped within seconds. The caller does the locking. */
#pragma once

#include "egret/tls.h"

enum {
    MOST_KEY_OWNERS = 64,
    KEYS_OF_OWNER = 4096 /* BoringSSL sets some 25 for a connection, most for random numbers */
};

/* Each process has its own room, so that one which sets keys without end pushes out only its own.
 */
struct key_owner {
    uint64_t cgroup;
    uint32_t pid;
    size_t added;
    struct loose_key {
        uint64_t serial; /* 0 in an empty slot */
        int64_t at;
        struct tls_secret key;
    } keys[KEYS_OF_OWNER];
};

/* All zeros is empty. */
struct key_pool {
    struct key_owner *owners[MOST_KEY_OWNERS];
    size_t count;
};

/* Returns how many keys had to give way before their time. */
size_t pool_add(struct key_pool *pool, uint64_t cgroup, uint32_t pid, struct loose_key key);
/* Lists the keys of this length that were set since a time and came after `serial`: each process's
 * first, then each one's next, and so on. */
void pool_list(const struct key_pool *pool, size_t len, int64_t since, uint64_t serial,
               struct tls_key_list *found);
void pool_remove(struct key_pool *pool, const struct tls_secret *key);
void pool_wipe_before(struct key_pool *pool, int64_t time);

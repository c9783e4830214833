/* Which container each end of a connection is in. The kernel says so before the first packet is
 * captured, and again each second that the connection is in use. */
#pragma once

#include "base/ttl_cache.h"
#include "capture/frame_sink.h"

struct claims {
    uint64_t seed;
    struct clock clock;
    struct ttl_cache containers;
};

static inline void claims_init(struct claims *claims, size_t cap, struct counters *counters,
                               uint64_t seed) {
    claims->seed = seed;
    cache_init(&claims->containers, &claims->clock, 60 * SECOND, sizeof(struct container), cap,
               &counters->limit_claims);
}

static inline uint64_t claim_key(const struct claims *claims, uint8_t transport,
                                 const struct endpoint *local, const struct endpoint *remote) {
    return HASH_OBJECT(*local, HASH_OBJECT(*remote, claims->seed + transport));
}

static inline void claims_add(struct claims *claims, const struct claim *claim, int64_t now) {
    uint64_t key = claim_key(claims, claim->transport, &claim->local, &claim->remote);
    clock_advance(&claims->clock, now);
    *(struct container *)cache_touch(&claims->containers, key) = *claim->container;
}

/* The container at `local`, or NULL. */
static inline const struct container *claims_find(const struct claims *claims, uint8_t transport,
                                                  const struct endpoint *local,
                                                  const struct endpoint *remote) {
    return claims->containers.table.count
               ? cache_find(&claims->containers, claim_key(claims, transport, local, remote))
               : NULL;
}

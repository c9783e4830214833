/* Which agent each end of a packet belongs to: a workload, the host, an entry of `same_agent`, or
 * the address by itself. It runs in the router, so the answers do not depend on the number of
 * threads. */
#pragma once

#include "claims.h"
#include "egret/agent_id.h"
#include "host_addresses.h"
#include "policy/policy.h"
#include "translation.h"

struct identities {
    const struct policy *policy; /* borrowed */
    struct counters *counters;
    struct party *named; /* for each entry of `same_agent` */
    struct party host;
    bool was_told_addresses; /* so that none are learnt from packets */
    struct host_addresses host_addresses;
    struct claims claims;
};

void identities_init(struct identities *identities, const struct policy *policy,
                     struct counters *counters, uint64_t seed);
void identities_free(struct identities *identities);
void identities_set_policy(struct identities *identities, const struct policy *policy);
/* Replaces the host's addresses. */
void identities_set_host(struct identities *identities, const struct address *addresses,
                         size_t count);

/* Takes every packet, in order. True if it shows that its source is the host's, which is news. */
static inline bool identities_observe(struct identities *identities, const struct packet *packet) {
    return packet->direction != DIRECTION_UNKNOWN && !identities->was_told_addresses &&
           packet->encapsulation.tunnel == TUNNEL_NONE &&
           host_addresses_observe(&identities->host_addresses, packet);
}

/* False if the host has all the addresses that it may have. */
bool identities_have_room(struct identities *identities);
void identities_add_to_host(struct identities *identities, const struct address *address);

/* The client is who opened the connection, and the server who answers it behind any NAT.
 * `translation` may be NULL. */
void identify(const struct identities *identities, const struct packet *packet,
              const struct translation *translation, uint32_t tenant, struct parties *parties);
void identify_container(const struct identities *identities, const struct container *container,
                        struct party *party);

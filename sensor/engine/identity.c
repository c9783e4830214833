#include "identity.h"

#include "base/buffer.h"

static const struct networks loopback = {
    (struct network[]){{IPV4(127, 0, 0, 0), 96 + 8}, {{{[15] = 1}}, 128}}, 2};

static bool networks_overlap(const struct networks *a, const struct networks *b) {
    for (size_t i = 0; i < a->count; i++) {
        for (size_t n = 0; n < b->count; n++) {
            if (network_overlaps(&a->items[i], &b->items[n])) {
                return true;
            }
        }
    }
    return false;
}

static bool names_host(const struct identities *identities, const struct networks *networks) {
    static const struct address free_slot;
    const struct host_addresses *host = &identities->host_addresses;
    for (size_t i = 0; i < HOST_SLOTS && host->count; i++) {
        if (!address_equal(&host->slots[i], &free_slot) &&
            networks_hold(networks, &host->slots[i])) {
            return true;
        }
    }
    return networks_overlap(networks, &loopback);
}

/* An entry that holds one of the host's addresses is the host, and to list any address of an agent
 * is to list them all. */
static void work_out_parties(struct identities *identities) {
    const struct policy *policy = identities->policy;
    identities->host = (struct party){{AGENT_HOST}, names_host(identities, &policy->agents)};
    for (size_t i = 0; i < policy->same_agent_count; i++) {
        const struct networks *entry = &policy->same_agent[i];
        struct party *party = &identities->named[i];
        *party = (struct party){{AGENT_NAMED}, networks_overlap(entry, &policy->agents)};
        memcpy(party->id.bytes, entry->items[0].address.bytes, sizeof(struct address));
        if (names_host(identities, entry)) {
            party->id = identities->host.id;
            identities->host.is_listed |= party->is_listed;
        }
    }
    for (size_t i = 0; i < policy->same_agent_count; i++) {
        if (identities->named[i].id.kind == AGENT_HOST) {
            identities->named[i] = identities->host;
        }
    }
}

void identities_init(struct identities *identities, const struct policy *policy,
                     struct counters *counters, uint64_t seed) {
    *identities = (struct identities){.counters = counters, .host_addresses.seed = seed};
    enum { MOST_CLAIMS = 131072 };
    claims_init(&identities->claims, MOST_CLAIMS, counters, seed);
    identities_set_policy(identities, policy);
}

void identities_free(struct identities *identities) {
    cache_free(&identities->claims.containers);
    free(identities->named);
}

void identities_set_policy(struct identities *identities, const struct policy *policy) {
    free(identities->named);
    identities->policy = policy;
    identities->named = allocate((policy->same_agent_count + 1) * sizeof *identities->named);
    work_out_parties(identities);
}

void identities_set_host(struct identities *identities, const struct address *addresses,
                         size_t count) {
    identities->was_told_addresses = true;
    host_addresses_clear(&identities->host_addresses);
    for (size_t i = 0; i < count; i++) {
        identities->counters->limit_host_addresses +=
            !host_addresses_add(&identities->host_addresses, &addresses[i]);
    }
    work_out_parties(identities);
}

bool identities_have_room(struct identities *identities) {
    bool is_full = identities->host_addresses.count == MOST_HOST_ADDRESSES;
    identities->counters->limit_host_addresses += is_full;
    return !is_full;
}

void identities_add_to_host(struct identities *identities, const struct address *address) {
    host_addresses_add(&identities->host_addresses, address);
    work_out_parties(identities);
}

static const struct party *named_party(const struct identities *identities,
                                       const struct address *address) {
    const struct policy *policy = identities->policy;
    for (size_t i = 0; i < policy->same_agent_count; i++) {
        if (networks_hold(&policy->same_agent[i], address)) {
            return &identities->named[i];
        }
    }
    return NULL;
}

/* A file may start with a read on loopback, before any packet has shown whose it is. */
static bool may_be_listed(const struct identities *identities, const struct packet *packet) {
    return packet->direction == DIRECTION_LOOPED && !identities->was_told_addresses &&
           !identities->host_addresses.count && identities->policy->agents.count;
}

/* One that has used only its loopback so far may yet turn out to be listed. */
void identify_container(const struct identities *identities, const struct container *container,
                        struct party *party) {
    static const struct address none[COUNT_OF(container->addresses)];
    const struct policy *policy = identities->policy;
    bool is_listed = policy_lists_agent(policy, &container->addresses[0]) ||
                     policy_lists_agent(policy, &container->addresses[1]) ||
                     (policy->agents.count && memcmp(container->addresses, none, sizeof none) == 0);
    *party = (struct party){container->agent, is_listed, container->number};
}

/* What comes out of a tunnel is another machine's, whatever its address. */
static ALWAYS_INLINE void identify_end(const struct identities *identities,
                                       const struct packet *packet, const struct endpoint *end,
                                       const struct endpoint *other_end, struct party *party) {
    const struct address *address = &end->address;
    const struct container *container =
        claims_find(&identities->claims, packet->transport, end, other_end);
    const struct party *named;
    if (container) {
        identify_container(identities, container, party);
    } else if (packet->encapsulation.tunnel == TUNNEL_NONE &&
               host_addresses_contain(&identities->host_addresses, address)) {
        *party = identities->host;
        party->is_listed |= may_be_listed(identities, packet);
    } else if ((named = named_party(identities, address))) {
        *party = *named;
    } else {
        party->id.kind = AGENT_ADDRESS;
        memcpy(party->id.bytes, address->bytes, sizeof *address);
        party->is_listed = policy_lists_agent(identities->policy, address);
        party->container = 0;
    }
}

/* To list the address on either side of a translation is to list the agent. */
static void follow_translation(const struct identities *identities, const struct packet *packet,
                               const struct translation *translation, struct parties *parties) {
    const struct endpoint_pair *last = &translation->last;
    struct parties behind;
    identify_end(identities, packet, &last->source, &last->destination, &behind.source);
    identify_end(identities, packet, &last->destination, &last->source, &behind.destination);
    behind.source.is_listed = parties->source.is_listed |= behind.source.is_listed;
    behind.destination.is_listed = parties->destination.is_listed |= behind.destination.is_listed;
    if (translation->is_from_client) {
        parties->destination = behind.destination;
    } else {
        parties->source = behind.source;
    }
}

void identify(const struct identities *identities, const struct packet *packet,
              const struct translation *translation, uint32_t tenant, struct parties *parties) {
    identify_end(identities, packet, &packet->source, &packet->destination, &parties->source);
    identify_end(identities, packet, &packet->destination, &packet->source, &parties->destination);
    if (translation) {
        follow_translation(identities, packet, translation, parties);
    }
    parties->source.id.tenant = parties->destination.id.tenant = tenant;
}

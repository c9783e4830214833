#include "host_addresses.h"

#include "base/table.h"

static const struct address unspecified_v6, unspecified_v4 = IPV4(0, 0, 0, 0);

static size_t hash_of(const struct host_addresses *host, const struct address *address) {
    return hash_words(word_at(address->bytes), word_at(address->bytes + 8), host->seed);
}

/* The address's slot, or the free one that it would take. Half of the slots are always free. */
static size_t slot_of(const struct host_addresses *host, const struct address *address) {
    size_t slot = hash_of(host, address) % HOST_SLOTS;
    while (!address_equal(&host->slots[slot], &unspecified_v6) &&
           !address_equal(&host->slots[slot], address)) {
        slot = (slot + 1) % HOST_SLOTS;
    }
    return slot;
}

bool host_addresses_contain(const struct host_addresses *host, const struct address *address) {
    return address_is_loopback(address) ||
           (host->count && !address_equal(&host->slots[slot_of(host, address)], &unspecified_v6));
}

/* A machine sends from these while it asks for an address. */
static bool is_unspecified(const struct address *address) {
    return address_equal(address, &unspecified_v4) || address_equal(address, &unspecified_v6);
}

bool host_addresses_add(struct host_addresses *host, const struct address *address) {
    if (is_unspecified(address) || host_addresses_contain(host, address)) {
        return true;
    }
    if (host->count == MOST_HOST_ADDRESSES) {
        return false;
    }
    host->slots[slot_of(host, address)] = *address;
    host->count++;
    return true;
}

void host_addresses_clear(struct host_addresses *host) {
    memset(host->slots, 0, sizeof host->slots);
    host->count = 0;
}

static bool has_crossed_no_router(const struct packet *packet) {
    return packet->hop_limit == 64 || packet->hop_limit == 128 || packet->hop_limit == 255;
}

/* What the host forwards goes out too. A routed packet has lost a hop, and a bridged one was seen
 * to arrive just before. On loopback, NAT can put any address on a packet, but not at both ends. */
bool host_addresses_observe(struct host_addresses *host, const struct packet *packet) {
    const struct address *source = &packet->source.address;
    struct address *sender = &host->senders[hash_of(host, source) % RECENT_SENDERS];
    if (packet->direction == DIRECTION_IN) {
        *sender = *source;
        return false;
    }
    bool is_own = packet->direction == DIRECTION_OUT
                      ? has_crossed_no_router(packet) && !address_equal(sender, source)
                      : packet->direction == DIRECTION_LOOPED &&
                            address_equal(source, &packet->destination.address);
    return is_own && !is_unspecified(source) && !host_addresses_contain(host, source);
}

/* The addresses of the machine that captures, and the evidence of them in a capture file. */
#pragma once

#include "egret/packet.h"

enum { MOST_HOST_ADDRESSES = 1024, HOST_SLOTS = 2 * MOST_HOST_ADDRESSES, RECENT_SENDERS = 1024 };

/* All zeros but the seed is an empty set. `::` marks a free slot. */
struct host_addresses {
    uint64_t seed;
    size_t count;
    struct address slots[HOST_SLOTS];
    struct address senders[RECENT_SENDERS]; /* of arriving packets; the latest takes the slot */
};

bool host_addresses_contain(const struct host_addresses *host, const struct address *address);
/* False if the set is full. */
bool host_addresses_add(struct host_addresses *host, const struct address *address);
void host_addresses_clear(struct host_addresses *host);
/* Takes every packet, in order. True if the host itself made this one, from a new address. */
bool host_addresses_observe(struct host_addresses *host, const struct packet *packet);

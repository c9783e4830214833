/* Live, a TLS secret comes a moment after its packets. The agent concerned waits for it here with
 * all of its packets, so that no send overtakes a read. Other agents go on. */
#pragma once

#include "base/table.h"
#include "flows.h"
#include "proof/losses.h"
#include "secrets/keyring.h"

/* `queued_at` is by steady_time(). */
typedef void packet_handler(void *context, const struct routed_packet *routed, int64_t queued_at);

/* Set the first four, and leave the rest zero. */
struct waiting_room {
    struct keyring *keyring;
    uint64_t seed;
    size_t most_bytes;
    struct losses *losses;
    struct table table;
    struct list waiters;
    size_t bytes;
};

/* The agent's next packets wait for the secrets of this connection, until the deadline at most. */
void room_expect(struct waiting_room *room, const struct agent_id *agent, const struct tls_ids *ids,
                 int64_t deadline);
/* True if the packet has to wait, and has been copied. */
bool room_keeps(struct waiting_room *room, const struct routed_packet *routed, int64_t queued_at);
/* Hands on the packets that need wait no longer; with `is_last`, all. */
void room_release(struct waiting_room *room, bool is_last, packet_handler *analyse, void *context);

/* One thread's TCP connections: finding them, telling client from server, and ending them. */
#pragma once

#include "clients.h"
#include "watch/watcher.h"

/* A packet as a worker gets it. */
struct routed_packet {
    struct packet packet;
    int64_t now; /* packet time, which never runs backwards */
    uint64_t flow_hash;
    uint32_t tenant;
    struct ownership ownership;
    bool gives_up_flow; /* it only says that its flow has other parties from here on */
    bool resumes_flow;  /* which was counted, and has just been given up */
    bool source_pays;   /* live: its cost is put down to its source, not its destination */
    struct parties parties;
};

static inline struct ends ends_of(const struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    return (struct ends){packet->source,
                         packet->destination,
                         packet->encapsulation,
                         packet->transport,
                         routed->tenant,
                         routed->parties.source.container,
                         routed->parties.destination.container};
}

/* The same in both directions. A flow whose parties change may move to another worker, so it gets
 * another hash and is a new flow at any thread count. */
uint64_t flow_hash(const struct routed_packet *routed, uint64_t seed);

struct flow_table {
    struct table table;
    struct watcher *watcher;
    /* `lasting` has those that could not be picked up again in mid-stream. */
    struct timer_queue closing, opening, established, lasting;
    struct timer_queue stalls;
    struct client_table clients;
    size_t held_bytes;
};

void flow_table_init(struct flow_table *flows, struct watcher *watcher);
void flow_table_packet(struct flow_table *flows, const struct routed_packet *routed);
/* With many connections each packet's state is out of the cache, and waiting for it is most of the
 * cost. This starts to fetch that of packet `at`, and takes a further step for some before it. A
 * packet has had all steps when `at` is LOOK_AHEAD beyond it, which may be beyond `count`. */
enum {
    FETCH_STEPS = 2 + CONNECTION_PREFETCH_STEPS,
    PACKETS_PER_STEP = 2,
    LOOK_AHEAD = FETCH_STEPS * PACKETS_PER_STEP
};
void flow_table_look_ahead(const struct flow_table *flows, const struct routed_packet *packets,
                           size_t at, size_t count);
/* Stops waiting for what the agent's reads have lost, since it is sending outside any flow. */
void flow_table_hurry_reads(struct flow_table *flows, const struct agent_id *id);
/* Ends every flow. */
void flow_table_finish(struct flow_table *flows);

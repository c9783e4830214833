/* One thread's TCP connections: finding them, telling client from server, and ending them. */
#pragma once

#include "watch/watcher.h"

/* A packet as a worker gets it. */
struct routed_packet {
    struct packet packet;
    int64_t now; /* packet time, which never runs backwards */
    uint64_t flow_hash;
    uint32_t tenant;
    struct ownership ownership;
    bool gives_up_flow; /* it only says that its flow has other parties from here on */
    struct parties parties;
};

/* The same in both directions. A flow whose parties change may move to another worker, so it gets
 * another hash and is a new flow at any thread count. */
uint64_t flow_hash(const struct routed_packet *routed, uint64_t seed);

struct flow_table {
    struct table table;
    struct watcher *watcher;
    /* At the cap on flows, the oldest goes from the first of these that has any. */
    struct timer_queue closing, opening, established;
    struct timer_queue stalls;
    struct list holders; /* flows that hold much memory, longest first */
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
/* Ends every flow. */
void flow_table_finish(struct flow_table *flows);

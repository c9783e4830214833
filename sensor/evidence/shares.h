/* Who pays for the memory of the recent packets, and what goes at its caps. For recent_packets.c
 * alone. */
#pragma once

#include "recent_packets.h"

enum trail_state { IS_OPEN, HAS_ENDED, IS_HELD, TRAIL_STATES };

struct share_key {
    struct agent_id agent;
    uint32_t kind, state;
};

struct share {
    struct table_node node;
    struct link in_size_class;
    struct share_key key;
    struct list trails; /* stalest first */
    size_t bytes;
};

struct share *share_find(const struct recent_packets *recent, struct share_key key);
/* Makes the trail the latest of its share. `key` need not have the right state. */
void share_place(struct recent_packets *recent, struct trail *trail, struct share_key key);
void share_charge(struct recent_packets *recent, struct trail *trail, ptrdiff_t bytes);

static inline size_t cost_of(const struct kept_packet *packet) {
    return sizeof *packet + packet->len + 2 * sizeof(void *); /* with its place in the table */
}

/* After the trail has grown. It may be gone afterwards. */
void enforce_caps(struct recent_packets *recent, struct trail *trail);

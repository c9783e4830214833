/* Who pays for the memory of the recent packets, and what goes at its caps. For recent_packets.c
 * alone. */
#pragma once

#include "recent_packets.h"

enum conversation_state { IS_OPEN, HAS_ENDED, IS_HELD, CONVERSATION_STATES };

struct share_key {
    struct agent_id agent;
    uint32_t kind, state;
};

struct share {
    struct table_node node;
    struct link in_size_class;
    struct share_key key;
    struct list conversations; /* stalest first */
    size_t bytes;
};

struct share *share_find(const struct recent_packets *recent, struct share_key key);
/* Makes the conversation the latest of its share. `key` need not have the right state. */
void share_place(struct recent_packets *recent, struct conversation *conversation,
                 struct share_key key);
void share_charge(struct recent_packets *recent, struct conversation *conversation,
                  ptrdiff_t bytes);

static inline size_t cost_of(const struct kept_packet *packet) {
    return sizeof *packet + packet->len + 2 * sizeof(void *); /* with its place in the table */
}

/* After the conversation has grown. It may be gone afterwards. */
void enforce_caps(struct recent_packets *recent, struct conversation *conversation);

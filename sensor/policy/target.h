/* Where a request is really going. */
#pragma once

#include "base/address.h"

enum zone { ZONE_EXTERNAL, ZONE_INTERNAL, ZONE_METADATA };

struct target {
    struct endpoint endpoint; /* the address is unwrapped; all zeros unless `has_address` */
    const char *name;         /* borrowed, in any case; NULL unless a proxy was asked for a name */
    bool has_address;
    bool is_asked;       /* of a proxy, as opposed to being the peer */
    bool may_be_outside; /* only DNS or a capture's comment puts it inside; a thief writes either */
    bool is_claimed;     /* its zone rests on a capture's comment */
    enum zone zone;
};

static inline bool target_leaves(const struct target *target) {
    return target->zone == ZONE_EXTERNAL || target->may_be_outside;
}

enum { MAX_TARGETS = 3 };

/* All that are judged for one message: the peer, a tunnel's far end, and a URL's host. */
struct route {
    size_t count;
    struct target targets[MAX_TARGETS];
};

static inline bool route_leaves(const struct route *route) {
    for (size_t i = 0; i < route->count; i++) {
        if (target_leaves(&route->targets[i])) {
            return true;
        }
    }
    return false;
}

/* The target whose reply is worth remembering: a metadata endpoint, else the innermost internal. */
static inline const struct target *route_inside(const struct route *route) {
    const struct target *best = NULL;
    for (size_t i = 0; i < route->count; i++) {
        const struct target *target = &route->targets[i];
        if (target->zone != ZONE_EXTERNAL && (!best || target->zone >= best->zone)) {
            best = target;
        }
    }
    return best;
}

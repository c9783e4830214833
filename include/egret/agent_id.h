/* Whom an address belongs to. Made in the router, which picks the worker by it; all that is
 * remembered of an agent is kept under it. */
#pragma once

#include "base/bytes.h"

enum agent_kind {
    AGENT_ADDRESS,  /* `bytes` is the address */
    AGENT_HOST,     /* the machine that captures; `bytes` is zero */
    AGENT_NAMED,    /* an entry of `same_agent`; `bytes` is its first address */
    AGENT_WORKLOAD, /* a pod or container; `bytes` is a hash of its id */
};

/* It has no padding, so it is hashed and compared as bytes. */
struct agent_id {
    uint32_t kind; /* enum agent_kind */
    uint32_t tenant;
    uint8_t bytes[16];
};

static inline bool agent_id_equal(const struct agent_id *a, const struct agent_id *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* One end of a connection. */
struct party {
    struct agent_id id;
    bool is_listed;     /* `agents` names this address, or another with the same id */
    uint32_t container; /* its number; 0 if it is none */
};

struct parties {
    struct party source, destination;
};

static inline struct parties parties_reversed(const struct parties *parties) {
    return (struct parties){parties->destination, parties->source};
}

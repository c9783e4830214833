/* The reply that remembered bytes came from, as far as grading needs to know it. Whoever makes one
 * puts it inside a struct that says the rest. Counted references, within one thread. */
#pragma once

#include "egret/packet.h"

struct origin {
    size_t references;
    void (*free)(struct origin *origin);
    bool is_metadata;
    bool is_flagged;   /* the read raised a finding */
    bool is_looked_up; /* a tool made the read, at an address that was no choice of the model's */
    bool is_told;      /* it is a tool's result, which only the model's traffic has shown */
    size_t credential_count; /* that were remembered from it */
    struct slice path;       /* as sent, so not yet fit to show */
    struct stamp stamp;      /* of its latest packet */
    int64_t read_at;         /* on the worker's clock, which unlike stamps never runs backwards */
};

/* Without a configuration every read raises a finding, also those that a tool is there to make. */
static inline bool origin_is_suspect(const struct origin *origin) {
    return origin->is_flagged && !origin->is_looked_up;
}

static inline struct origin *origin_retain(struct origin *origin) {
    origin->references++;
    return origin;
}

/* Takes NULL too. */
static inline void origin_release(struct origin *origin) {
    if (origin && --origin->references == 0) {
        origin->free(origin);
    }
}

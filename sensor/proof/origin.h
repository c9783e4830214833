/* The reply that remembered bytes came from. Counted references, within one thread. */
#pragma once

#include "egret/finding.h"
#include "policy/target.h"

/* Whether an event raised a finding or was folded into one, and which. */
struct finding_ref {
    bool raised;
    char event_id[EVENT_ID_SIZE];
    uint64_t fold_key;
};

struct origin {
    size_t references;
    struct target target;    /* its name lies in `text` */
    struct slice host, path; /* as sent, so not yet fit to show */
    struct stamp stamp;
    int64_t read_at; /* on the worker's clock, which unlike stamps never runs backwards */
    struct finding_ref raised_as; /* on the access */
    struct trigger *trigger;      /* that finding's, if it had one */
    char text[];
};

struct origin *origin_new(const struct target *target, struct slice host, struct slice path);

static inline struct origin *origin_retain(struct origin *origin) {
    origin->references++;
    return origin;
}

/* Takes NULL too. */
void origin_release(struct origin *origin);

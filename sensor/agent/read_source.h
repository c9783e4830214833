/* Where a read came from, and what it raised: all that a leak of it has to tell. */
#pragma once

#include "egret/finding.h"
#include "policy/target.h"
#include "proof/origin.h"

/* Whether an event raised a finding or was folded into one, and which. */
struct finding_ref {
    bool raised;
    char event_id[EVENT_ID_SIZE];
    uint64_t fold_key;
};

struct read_source {
    struct origin origin;
    struct target target;         /* its name lies in `text` */
    struct slice host;            /* as sent, so not yet fit to show */
    char event_id[EVENT_ID_SIZE]; /* of the finding on the access */
    struct trigger *trigger;      /* that finding's, if it had one */
    uint64_t incident;            /* of that finding, or else of its first leak; 0 if none */
    char tool[TOOL_NAME_SIZE];    /* whose call made the read, if that is known; as sent */
    char text[];
};

struct origin *origin_new(const struct target *target, struct slice host, struct slice path);

static inline struct read_source *source_of(const struct origin *origin) {
    return CONTAINER_OF(origin, struct read_source, origin);
}

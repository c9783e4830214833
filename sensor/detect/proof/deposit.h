/* Turning a stretch of a reply into passages: its words, its markup, and each credential in it. */
#pragma once

#include "detect/secrets.h"
#include "vault.h"

/* What one thread needs for that. It borrows all but the words. */
struct depositor {
    struct vault *vault;
    struct pattern_matcher *matcher;
    const struct pattern *secrets;
    struct words reply, request, part; /* scratch */
};

struct deposit {
    struct slice text;
    struct slice request; /* what the agent sent for it. An echo of that is left out */
    enum tier tier;       /* of the text; credentials have their own */
    struct origin *origin;
    size_t body_offset;
};

void deposit_reply(struct depositor *depositor, struct memory *memory,
                   const struct deposit *deposit);
void depositor_free(struct depositor *depositor);

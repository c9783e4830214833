/* The allowance of work, on which every decoder, inflater, search and index draws.
 *
 * A unit is about a nanosecond of one core, but it is counted and never timed, so a capture gives
 * the same result on any machine. An agent earns units with each byte on the wire. For a burst it
 * also has credit, which packet time renews. That is borrowed from a pool for the whole thread, so
 * that made-up agents do not multiply it. Running out costs the work at hand, and the next
 * packet brings its own.
 *
 * Each function takes a NULL allowance, which is without limit. */
#pragma once

#include "base/limits.h"
#include "base/prices.h"

struct work_pool {
    size_t left;
    size_t full_credit; /* of one agent */
    int64_t refilled_at;
    uint64_t spent; /* ever, by all who borrow here */
};

/* All zeros and a pool to start. */
struct allowance {
    size_t earned, credit;
    int64_t refilled_at;
    struct work_pool *pool; /* NULL in a part that was set aside */
    size_t borrowed;        /* of such a part */
    size_t fresh;           /* what the latest packet earned */
    size_t unpaid;          /* work that was done when nothing was left; later reads pay for it */
    size_t refusals;        /* how often something has gone unread for want of work or memory */
    size_t decoder_bytes;   /* held by its open decompressors */
};

void work_earn(struct allowance *allowance, const struct limits *limits, size_t wire_bytes,
               int64_t now);

static inline size_t work_available(const struct allowance *allowance) {
    if (!allowance) {
        return SIZE_MAX / 4;
    }
    const struct work_pool *pool = allowance->pool;
    if (!pool) {
        return allowance->earned;
    }
    /* The pool's last third goes to nobody who owes over a quarter of what is left, so that some
     * heavy agents leave the others enough for a burst. */
    size_t owed = size_less(pool->full_credit, allowance->credit);
    size_t share = size_max(pool->left / 4, pool->full_credit / 32);
    size_t first_part = size_min(size_less(share, owed), pool->left);
    size_t any_part = size_min(allowance->credit, size_less(pool->left, pool->full_credit / 2));
    return allowance->earned + size_max(first_part, any_part);
}

/* For work that is done whatever is left. */
void work_charge(struct allowance *allowance, size_t units);

/* Notes that something goes unread. */
static inline bool work_refuse(struct allowance *allowance) {
    if (allowance) {
        allowance->refusals++;
    }
    return false;
}

/* The rare part of work_spend(). */
bool work_spend_credit(struct allowance *allowance, size_t units);

/* False if the work cannot be paid for, and is to be left undone. */
static inline bool work_spend(struct allowance *allowance, size_t units) {
    if (!allowance || units > allowance->earned || !allowance->pool) {
        return work_spend_credit(allowance, units);
    }
    allowance->earned -= units;
    allowance->pool->spent += units;
    return true;
}

/* Puts work by for text that has come, so that it gets at least a shallow search whatever the agent
 * sends beside it. `reserve` starts at 0. */
void work_reserve(struct allowance *allowance, size_t *reserve, size_t len);
/* Gives back what was put by for a field of so many bytes; all of it for SIZE_MAX. */
void work_release(struct allowance *allowance, size_t *reserve, size_t len);

/* A quarter of what is available, for work that explains or excuses: it must not starve the search,
 * and nothing goes unread if it runs out. */
struct allowance work_set_aside(struct allowance *allowance);
void work_put_back(struct allowance *allowance, const struct allowance *part);

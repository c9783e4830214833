#include "base/work.h"

#include "base/timer.h"

/* Credit is whole again after this, and the pool five times as fast. */
#define RENEWAL (50 * SECOND)
enum {
    POOL_RENEWALS = 5,
    RESERVED_PER_BYTE = 100,
    CREDITS_SAVED = 5,   /* what an agent can have earned at most, which bounds a single stall */
    BYTES_FOR_POOL = 16, /* one in so many also earns for the pool */
};

static size_t renewed(size_t whole, int64_t elapsed, int64_t renewal) {
    return elapsed >= renewal
               ? whole
               : whole * (size_t)(elapsed / MILLISECOND) / (size_t)(renewal / MILLISECOND);
}

/* Whole milliseconds only, so that a fast link's many small steps add up. */
static void refill(size_t *left, int64_t *refilled_at, size_t whole, int64_t renewal, int64_t now) {
    int64_t elapsed = *refilled_at ? now - *refilled_at : renewal;
    if (elapsed >= MILLISECOND) {
        *left = size_min(*left + renewed(whole, elapsed, renewal), whole);
        *refilled_at = now;
    }
}

void work_earn(struct allowance *allowance, const struct limits *limits, size_t wire_bytes,
               int64_t now) {
    struct work_pool *pool = allowance->pool;
    size_t units = wire_bytes * limits->work_per_byte;
    allowance->fresh = units;
    size_t pool_size = limits->work_credit + limits->work_credit / 2;
    pool->full_credit = limits->work_credit;
    allowance->earned = size_min(allowance->earned + units, CREDITS_SAVED * limits->work_credit);
    pool->left = size_min(pool->left + units / BYTES_FOR_POOL, pool_size);
    refill(&allowance->credit, &allowance->refilled_at, limits->work_credit, RENEWAL, now);
    refill(&pool->left, &pool->refilled_at, pool_size, RENEWAL / POOL_RENEWALS, now);
}

/* Returns how much of it was borrowed. */
static size_t take(struct allowance *allowance, size_t units) {
    size_t borrowed = size_less(units, allowance->earned);
    allowance->earned -= units - borrowed;
    if (allowance->pool) {
        allowance->credit -= borrowed;
        allowance->pool->left -= borrowed;
        allowance->pool->spent += units;
    }
    return borrowed;
}

void work_charge(struct allowance *allowance, size_t units) {
    if (allowance) {
        size_t paid = size_min(units, work_available(allowance));
        take(allowance, paid);
        allowance->unpaid += units - paid;
    }
}

bool work_spend_credit(struct allowance *allowance, size_t units) {
    size_t available = work_available(allowance);
    if (allowance) {
        take(allowance, size_min(units, available));
    }
    return units <= available || work_refuse(allowance);
}

void work_reserve(struct allowance *allowance, size_t *reserve, size_t len) {
    size_t units = size_min(len * RESERVED_PER_BYTE, allowance->earned);
    allowance->earned -= units;
    *reserve += units;
}

void work_release(struct allowance *allowance, size_t *reserve, size_t len) {
    size_t units = size_min(PRICE_SETUP + size_min(len, *reserve) * RESERVED_PER_BYTE, *reserve);
    allowance->earned += units;
    *reserve -= units;
}

struct allowance work_set_aside(struct allowance *allowance) {
    struct allowance part = {work_available(allowance) / 4};
    part.borrowed = take(allowance, part.earned);
    return part;
}

void work_put_back(struct allowance *allowance, const struct allowance *part) {
    size_t repaid = size_min(part->earned, part->borrowed);
    allowance->earned += part->earned - repaid;
    if (allowance->pool) {
        allowance->credit += repaid;
        allowance->pool->left += repaid;
        allowance->pool->spent -= part->earned;
    }
}

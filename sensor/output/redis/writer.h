/* The two ways to write a batch to Redis, and what they share. */
#pragma once

#include "output/delivery/finding_queue.h"
#include "router.h"

/* A set of targets has the bit 1 << target for each. */
#define TARGET_BIT(target) (1U << (target))

enum redis_counter { REDIS_PARTIAL, REDIS_REPLAYED, REDIS_LOST };

struct redis_writer {
    const struct redis_settings *settings;
    struct redis_router router;
    const char *names[REDIS_TARGETS];
    unsigned wanted; /* the targets that have a name */
    unsigned denied; /* those of them that the ACL forbade when they were last tried */
    struct progress confirmed[REDIS_TARGETS];
    /* For write_script.c. */
    struct server_address confirmed_by[REDIS_TARGETS];
    struct finding_queue delivered; /* the latest, in case a failover loses them */
    struct progress delivered_to;
    bool predates_flags; /* Redis 6 */
};

/* Whether the ACL leaves enough to go on with. The channel keeps nothing, so it is enough only if
 * nothing else was asked for. */
bool writer_may_deliver(const struct redis_writer *writer, struct problem *problem);

/* Each finding exactly once, by a Lua script. */
bool write_by_script(struct redis_writer *writer, const struct finding_batch *batch,
                     struct send_report *report);
/* By plain commands, which are repeated if their answer is lost. */
bool write_plainly(struct redis_writer *writer, const struct finding_batch *batch,
                   struct send_report *report);

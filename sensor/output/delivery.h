/* Getting findings to Redis, on a thread of its own: in order, once each, however long Redis is
 * away. They wait in the spool if there is one, and else in memory. */
#pragma once

#include "egret/level.h"
#include "redis.h"
#include "spool.h"

struct delivery;

struct delivery_figures {
    bool is_connected;
    char error[sizeof(struct problem)]; /* empty while all is well */
    uint64_t delivered, shed, failures, spool_failures;
    size_t waiting, queue_bytes; /* `waiting` counts those in the spool too */
    struct spool_figures spool;
    int64_t stuck_for; /* since findings last moved, while some wait */
};

/* Borrows all three; `spool` may be NULL. */
struct delivery *delivery_start(const struct redis_settings *settings, struct redis *redis,
                                struct spool *spool);
/* Never waits for Redis. A finding for which there is no room is counted as shed. */
void delivery_accept(struct delivery *delivery, enum level level, struct slice finding);
/* Ends a series of delivery_accept(). */
void delivery_commit(struct delivery *delivery);
/* Waits until nothing is left to deliver, or for `timeout`. */
bool delivery_wait(struct delivery *delivery, int64_t timeout);
void delivery_stop(struct delivery *delivery);
void delivery_free(struct delivery *delivery);

struct delivery_figures delivery_figures(struct delivery *delivery);

/* Getting findings to a destination, on a thread of its own: in order, however long the server is
 * away. They wait in the spool if there is one, and else in memory. */
#pragma once

#include "destination.h"
#include "spool.h"

#define ANNOUNCEMENT_INTERVAL (5 * SECOND)

struct delivery;

struct delivery_figures {
    const struct destination *destination; /* only its constant parts may be read */
    bool is_connected;
    struct problem error, warning; /* empty while all is well */
    uint64_t delivered, shed, failures, spool_failures;
    uint64_t counts[MOST_DESTINATION_COUNTERS];
    size_t waiting, queue_bytes; /* `waiting` counts those in the spool too */
    struct spool_figures spool;
    int64_t stuck_for; /* since findings last moved, while some wait */
};

/* Borrows both; `spool` may be NULL. */
struct delivery *delivery_start(struct destination *destination, struct spool *spool);
/* Never waits for the server. A finding for which there is no room is counted as shed. */
void delivery_accept(struct delivery *delivery, enum level level, struct slice finding);
/* Ends a series of delivery_accept(). */
void delivery_commit(struct delivery *delivery);
/* Has the sensor's health sent once, if the destination takes that. A later call replaces it. */
void delivery_announce(struct delivery *delivery, struct slice health);
/* Waits until nothing is left to deliver, or for `timeout`. */
bool delivery_wait(struct delivery *delivery, int64_t timeout);
/* Stops at once, whatever is left. */
void delivery_free(struct delivery *delivery);

struct delivery_figures delivery_figures(struct delivery *delivery);
/* Whether the server lacks any finding that was meant for it. */
bool delivery_is_incomplete(const struct delivery_figures *figures);

/* Batches of packets, on their way from the router to one worker's thread. */
#pragma once

#include <pthread.h>

#include "flows.h"

struct batch {
    struct link link;
    struct buffer packets; /* struct routed_packet */
    struct buffer bytes;   /* the payloads that are not lent, one after another */
    int64_t now;
    int64_t queued_at;       /* by steady_time() */
    struct ruleset *ruleset; /* a reference, or NULL */
    bool is_last;
};

struct batch_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_room;
    struct list waiting, spare;
    size_t spare_bytes;
    size_t cap;
    atomic_size_t backlog; /* memory of the batches that wait or are in use */
};

void batch_queue_init(struct batch_queue *queue, size_t cap);
void batch_queue_free(struct batch_queue *queue);
void batch_free(struct batch *batch);

/* For the router. Putting never waits, and returns an empty batch. */
struct batch *batch_queue_put(struct batch_queue *queue, struct batch *batch);
void batch_queue_wait_for_room(struct batch_queue *queue);

/* For the worker. */
struct batch *batch_queue_take(struct batch_queue *queue);
void batch_queue_give_back(struct batch_queue *queue, struct batch *batch);

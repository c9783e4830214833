/* Timers on packet time.
 *
 * The timers of a queue share one duration, so the queue is in deadline order without sorting, and
 * its head is also the entry to evict. Timers fire in deadline order with the clock set to their
 * deadline: the outcome does not depend on how often the clock is advanced. */
#pragma once

#include "base/list.h"

#define MILLISECOND ((int64_t)1000)
#define SECOND (1000 * MILLISECOND)
#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

struct timer {
    struct link link;
    struct timer_queue *queue; /* NULL while stopped */
    int64_t deadline;
};

/* Called with the timer already stopped. */
typedef void timer_handler(struct timer *timer);

struct timer_queue {
    struct list timers;
    int64_t duration;
    timer_handler *expire;
    struct clock *clock;
    struct timer_queue *next;
};

/* All zeros is a clock without queues. */
struct clock {
    int64_t now;
    int64_t earliest; /* no deadline comes before this */
    struct timer_queue *queues;
};

void timer_queue_init(struct timer_queue *queue, struct clock *clock, int64_t duration,
                      timer_handler *expire);
/* Starts the timer afresh, also if it runs in another queue. */
void timer_start(struct timer *timer, struct timer_queue *queue);
/* Fires the oldest timer ahead of its time; false if the queue is empty. */
bool timer_queue_expire_first(struct timer_queue *queue);
void timer_queue_expire_all(struct timer_queue *queue);
void clock_advance(struct clock *clock, int64_t now);

static inline void timer_stop(struct timer *timer) {
    if (timer->queue) {
        list_remove(&timer->queue->timers, &timer->link);
        timer->queue = NULL;
    }
}

static inline void timer_start_unless_running(struct timer *timer, struct timer_queue *queue) {
    if (!timer->queue) {
        timer_start(timer, queue);
    }
}

/* For what is touched often. Moving a timer costs two cache misses, so it is left where it is until
 * a sixteenth of its time has passed. */
static inline void timer_renew(struct timer *timer, struct timer_queue *queue) {
    if (timer->queue != queue ||
        timer->deadline - queue->clock->now < queue->duration - queue->duration / 16) {
        timer_start(timer, queue);
    }
}

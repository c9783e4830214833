#include "base/timer.h"

static struct timer *first_timer(const struct timer_queue *queue) {
    return queue->timers.first ? CONTAINER_OF(queue->timers.first, struct timer, link) : NULL;
}

void timer_queue_init(struct timer_queue *queue, struct clock *clock, int64_t duration,
                      timer_handler *expire) {
    *queue = (struct timer_queue){
        .duration = duration, .expire = expire, .clock = clock, .next = clock->queues};
    clock->queues = queue;
}

void timer_start(struct timer *timer, struct timer_queue *queue) {
    timer_stop(timer);
    timer->queue = queue;
    timer->deadline = queue->clock->now + queue->duration;
    list_append(&queue->timers, &timer->link);
    if (timer->deadline < queue->clock->earliest) {
        queue->clock->earliest = timer->deadline;
    }
}

bool timer_queue_expire_first(struct timer_queue *queue) {
    struct timer *timer = first_timer(queue);
    if (!timer) {
        return false;
    }
    timer_stop(timer);
    queue->expire(timer);
    return true;
}

void timer_queue_expire_all(struct timer_queue *queue) {
    while (timer_queue_expire_first(queue)) {
    }
}

static struct timer *earliest_timer(const struct clock *clock) {
    struct timer *earliest = NULL;
    for (struct timer_queue *queue = clock->queues; queue; queue = queue->next) {
        struct timer *timer = first_timer(queue);
        if (timer && (!earliest || timer->deadline < earliest->deadline)) {
            earliest = timer;
        }
    }
    return earliest;
}

void clock_advance(struct clock *clock, int64_t now) {
    while (clock->earliest <= now) {
        struct timer *timer = earliest_timer(clock);
        clock->earliest = timer ? timer->deadline : INT64_MAX;
        if (!timer || timer->deadline > now) {
            break;
        }
        clock->now = timer->deadline;
        timer_queue_expire_first(timer->queue);
    }
    clock->now = now;
}

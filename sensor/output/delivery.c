#include "delivery.h"

#include "shedding.h"
#include "system/os.h"

#define FIRST_BACKOFF (50 * MILLISECOND)
#define LONGEST_BACKOFF (2 * SECOND)
#define PING_INTERVAL (5 * SECOND)
#define WARNING_INTERVAL (60 * SECOND)

struct queued {
    struct link link;
    uint64_t number;
    size_t len;
    uint8_t finding[];
};

struct delivery {
    const struct redis_settings *settings;
    struct redis *redis;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below; not held while Redis is spoken to */
    pthread_cond_t changed;
    struct spool *spool;
    struct list queue;
    size_t queued;
    uint8_t run[RUN_ID_SIZE];
    uint64_t last_number;
    struct delivery_figures figures;
    int64_t moved_at, next_warning;
    bool is_stopping;
};

static size_t waiting(const struct delivery *delivery) {
    return delivery->queued + (delivery->spool ? spool_figures(delivery->spool).findings : 0);
}

static bool may_warn(struct delivery *delivery) {
    int64_t now = steady_time();
    bool may = now >= delivery->next_warning;
    delivery->next_warning = may ? now + WARNING_INTERVAL : delivery->next_warning;
    return may;
}

static bool enqueue(struct delivery *delivery, enum level level, struct slice finding) {
    if (!level_fits(level, delivery->figures.queue_bytes, finding.len,
                    delivery->settings->queue_bytes)) {
        return false;
    }
    struct queued *queued = allocate(sizeof *queued + finding.len);
    queued->number = ++delivery->last_number;
    queued->len = finding.len;
    memcpy(queued->finding, finding.data, finding.len);
    list_append(&delivery->queue, &queued->link);
    delivery->queued++;
    delivery->figures.queue_bytes += finding.len;
    return true;
}

/* When the disk fails, memory takes over until it has drained, so the order holds. */
static bool store(struct delivery *delivery, enum level level, struct slice finding) {
    if (!delivery->spool || delivery->queued) {
        return enqueue(delivery, level, finding);
    }
    if (!level_fits(level, spool_figures(delivery->spool).bytes, finding.len,
                    delivery->settings->spool_bytes)) {
        return false;
    }
    if (spool_append(delivery->spool, finding)) {
        return true;
    }
    delivery->figures.spool_failures++;
    if (delivery->figures.spool_failures == 1 || may_warn(delivery)) {
        log_warning("cannot write to the spool %s: %m; findings wait in memory",
                    delivery->settings->spool);
    }
    return enqueue(delivery, level, finding);
}

void delivery_accept(struct delivery *delivery, enum level level, struct slice finding) {
    pthread_mutex_lock(&delivery->lock);
    if (!waiting(delivery)) {
        delivery->moved_at = steady_time();
    }
    if (!store(delivery, level, finding)) {
        delivery->figures.shed++;
        if (may_warn(delivery)) {
            log_warning("the %s for Redis is full; findings are being shed, low levels first",
                        delivery->queued ? "queue" : "spool");
        }
    }
    pthread_mutex_unlock(&delivery->lock);
}

void delivery_commit(struct delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    if (delivery->spool) {
        spool_sync(delivery->spool);
    }
    pthread_cond_broadcast(&delivery->changed);
    pthread_mutex_unlock(&delivery->lock);
}

static void peek_queue(const struct delivery *delivery, struct redis_batch *batch) {
    memcpy(batch->run, delivery->run, RUN_ID_SIZE);
    batch->count = 0;
    for (struct link *link = delivery->queue.first; link && batch->count < BATCH_FINDINGS;
         link = link->next) {
        const struct queued *queued = CONTAINER_OF(link, struct queued, link);
        batch->numbers[batch->count] = queued->number;
        batch->findings[batch->count++] = slice_make(queued->finding, queued->len);
    }
}

static void drop_queued(struct delivery *delivery, size_t count) {
    LIST_EACH (link, &delivery->queue) {
        if (count-- == 0) {
            break;
        }
        struct queued *queued = CONTAINER_OF(link, struct queued, link);
        list_remove(&delivery->queue, link);
        delivery->queued--;
        delivery->figures.queue_bytes -= queued->len;
        free(queued);
    }
}

static void note_result(struct delivery *delivery, bool is_sent, const struct problem *problem) {
    struct delivery_figures *figures = &delivery->figures;
    const char *error = is_sent ? "" : problem->text;
    if (strcmp(error, figures->error) != 0 && is_sent) {
        log_note("Redis at %s works again", redis_name(delivery->redis));
    } else if (strcmp(error, figures->error) != 0) {
        log_warning("Redis at %s: %s. Findings wait, and egret keeps trying",
                    redis_name(delivery->redis), error);
    }
    slice_to_string(slice_of(error), figures->error, sizeof figures->error);
    figures->is_connected = is_sent;
    figures->failures += !is_sent;
}

/* One batch is in flight at a time, or a later one could raise the mark past a failed one. */
static bool send_next(struct delivery *delivery, struct redis_batch *batch) {
    struct problem problem;
    bool is_from_spool = delivery->spool && spool_peek(delivery->spool, batch);
    if (!is_from_spool) {
        peek_queue(delivery, batch);
    }
    pthread_mutex_unlock(&delivery->lock);
    bool is_sent = redis_send(delivery->redis, batch, &problem);
    pthread_mutex_lock(&delivery->lock);
    if (is_sent && is_from_spool) {
        spool_acknowledge(delivery->spool, batch);
    } else if (is_sent) {
        drop_queued(delivery, batch->count);
    }
    if (is_sent) {
        delivery->figures.delivered += batch->count;
        delivery->moved_at = steady_time();
    }
    if (!delivery->is_stopping) {
        note_result(delivery, is_sent, &problem);
    }
    pthread_cond_broadcast(&delivery->changed);
    return is_sent;
}

static void *run(void *argument) {
    struct delivery *delivery = argument;
    struct redis_batch batch;
    int64_t backoff = 0;
    pthread_mutex_lock(&delivery->lock);
    while (!delivery->is_stopping) {
        backoff = send_next(delivery, &batch) ? 0 : backoff * 2 + FIRST_BACKOFF;
        backoff = backoff < LONGEST_BACKOFF ? backoff : LONGEST_BACKOFF;
        int64_t until = steady_time() + (backoff ? backoff : PING_INTERVAL);
        while (!delivery->is_stopping && (backoff || !waiting(delivery)) && steady_time() < until) {
            condition_wait_for(&delivery->changed, &delivery->lock, until - steady_time());
        }
    }
    pthread_mutex_unlock(&delivery->lock);
    return NULL;
}

struct delivery *delivery_start(const struct redis_settings *settings, struct redis *redis,
                                struct spool *spool) {
    struct delivery *delivery = allocate(sizeof *delivery);
    delivery->settings = settings;
    delivery->redis = redis;
    delivery->spool = spool;
    delivery->moved_at = steady_time();
    random_fill(delivery->run, sizeof delivery->run);
    pthread_mutex_init(&delivery->lock, NULL);
    pthread_cond_init(&delivery->changed, NULL);
    if (waiting(delivery)) {
        log_note("%zu findings from an earlier run wait in the spool", waiting(delivery));
    }
    thread_start(&delivery->thread, "redis", run, delivery);
    return delivery;
}

bool delivery_wait(struct delivery *delivery, int64_t timeout) {
    int64_t until = steady_time() + timeout;
    pthread_mutex_lock(&delivery->lock);
    while (waiting(delivery) && steady_time() < until) {
        condition_wait_for(&delivery->changed, &delivery->lock, until - steady_time());
    }
    bool is_done = !waiting(delivery);
    pthread_mutex_unlock(&delivery->lock);
    return is_done;
}

void delivery_stop(struct delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    delivery->is_stopping = true;
    pthread_cond_broadcast(&delivery->changed);
    pthread_mutex_unlock(&delivery->lock);
    redis_interrupt(delivery->redis);
    pthread_join(delivery->thread, NULL);
}

void delivery_free(struct delivery *delivery) {
    if (delivery) {
        drop_queued(delivery, delivery->queued);
        free(delivery);
    }
}

struct delivery_figures delivery_figures(struct delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    struct delivery_figures figures = delivery->figures;
    figures.waiting = waiting(delivery);
    figures.stuck_for = figures.waiting ? steady_time() - delivery->moved_at : 0;
    if (delivery->spool) {
        figures.spool = spool_figures(delivery->spool);
    }
    pthread_mutex_unlock(&delivery->lock);
    return figures;
}

#include "delivery.h"

#include "base/table.h"
#include "finding_queue.h"
#include "output/shedding.h"
#include "system/os.h"

#define FIRST_BACKOFF (50 * MILLISECOND)
#define LONGEST_BACKOFF (2 * SECOND)
#define PING_INTERVAL (5 * SECOND)
#define WARNING_INTERVAL (60 * SECOND)
enum { MOST_FAILURES_LOGGED = 16 };

struct delivery {
    const struct delivery_settings *settings;
    struct destination *destination;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below; not held while the server is spoken to */
    pthread_cond_t changed;
    struct spool *spool;
    struct finding_queue queue;
    struct buffer wrapped;
    struct buffer health; /* that is still to be announced */
    bool is_announcing;
    uint64_t last_number;
    struct delivery_figures figures;
    int64_t moved_at, next_warning;
    uint64_t logged[MOST_FAILURES_LOGGED]; /* hashes of this outage's failures */
    size_t logged_count;
    bool is_stopping;
};

static size_t waiting(const struct delivery *delivery) {
    return delivery->queue.count + (delivery->spool ? spool_figures(delivery->spool).findings : 0);
}

static bool may_warn(struct delivery *delivery) {
    int64_t now = steady_time();
    bool may = now >= delivery->next_warning;
    delivery->next_warning = may ? now + WARNING_INTERVAL : delivery->next_warning;
    return may;
}

static bool enqueue(struct delivery *delivery, enum level level, struct slice finding) {
    if (!level_fits(level, delivery->queue.bytes, finding.len, delivery->settings->queue_bytes)) {
        return false;
    }
    finding_queue_add(&delivery->queue, ++delivery->last_number, finding);
    return true;
}

/* When the disk fails, memory takes over until it has drained, so the order holds. */
static bool put_by(struct delivery *delivery, enum level level, struct slice finding) {
    if (!delivery->spool || delivery->queue.count) {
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
    const struct destination_type *type = delivery->destination->type;
    pthread_mutex_lock(&delivery->lock);
    if (type->wrap) {
        delivery->wrapped.len = 0;
        type->wrap(delivery->destination, level, finding, &delivery->wrapped,
                   delivery->figures.counts);
        finding = buffer_slice(&delivery->wrapped);
    }
    if (!waiting(delivery)) {
        delivery->moved_at = steady_time();
    }
    if (!put_by(delivery, level, finding)) {
        delivery->figures.shed++;
        if (may_warn(delivery)) {
            log_warning("the %s for %s is full; findings are being shed, low levels first",
                        delivery->queue.count ? "queue" : "spool", type->title);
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

void delivery_announce(struct delivery *delivery, struct slice health) {
    if (delivery->destination->type->announce) {
        pthread_mutex_lock(&delivery->lock);
        delivery->health.len = 0;
        buffer_add(&delivery->health, health);
        pthread_cond_broadcast(&delivery->changed);
        pthread_mutex_unlock(&delivery->lock);
    }
}

static void announce(struct delivery *delivery) {
    struct buffer health = delivery->health;
    delivery->health = (struct buffer){0};
    delivery->is_announcing = true;
    pthread_mutex_unlock(&delivery->lock);
    delivery->destination->type->announce(delivery->destination, buffer_slice(&health));
    buffer_free(&health);
    pthread_mutex_lock(&delivery->lock);
    delivery->is_announcing = false;
    pthread_cond_broadcast(&delivery->changed);
}

static bool has_work(const struct delivery *delivery) {
    return waiting(delivery) || delivery->is_announcing ||
           (delivery->health.len && !*delivery->figures.error.text);
}

/* Each is logged once in an outage: with several servers to try, the same few take turns. */
static bool is_new_failure(struct delivery *delivery, const struct problem *failure) {
    uint64_t hash = hash_bytes(slice_of(failure->text), 0);
    for (size_t i = 0; i < delivery->logged_count; i++) {
        if (delivery->logged[i] == hash) {
            return false;
        }
    }
    if (delivery->logged_count == MOST_FAILURES_LOGGED) {
        return false;
    }
    delivery->logged[delivery->logged_count++] = hash;
    return true;
}

static void log_changes(struct delivery *delivery, const struct send_report *report) {
    const char *title = delivery->destination->type->title;
    const char *url = delivery->destination->url;
    bool has_failed = *report->failure.text;
    if (has_failed && is_new_failure(delivery, &report->failure)) {
        log_warning("%s at %s: %s. Findings wait, and egret keeps trying", title, url,
                    report->failure.text);
    } else if (!has_failed && delivery->logged_count) {
        log_note("%s at %s works again", title, url);
        delivery->logged_count = 0;
    }
    if (*report->warning.text &&
        strcmp(report->warning.text, delivery->figures.warning.text) != 0) {
        log_warning("%s at %s: %s", title, url, report->warning.text);
    }
}

static void note_result(struct delivery *delivery, bool is_sent, struct send_report *report) {
    struct delivery_figures *figures = &delivery->figures;
    if (is_sent) { /* perhaps at a second try */
        *report->failure.text = '\0';
    } else {
        report->warning = figures->warning;
    }
    log_changes(delivery, report);
    figures->error = report->failure;
    figures->warning = report->warning;
    figures->is_connected = is_sent;
    figures->failures += !is_sent;
    for (size_t i = 0; i < MOST_DESTINATION_COUNTERS; i++) {
        figures->counts[i] += report->counts[i];
    }
}

/* One batch is in flight at a time, or a later one could raise the mark past a failed one. */
static bool send_next(struct delivery *delivery, struct finding_batch *batch) {
    struct send_report report = {0};
    bool is_from_spool = delivery->spool && spool_peek(delivery->spool, batch);
    if (!is_from_spool) {
        finding_queue_peek(&delivery->queue, 0, batch);
    }
    pthread_mutex_unlock(&delivery->lock);
    bool is_sent = delivery->destination->type->send(delivery->destination, batch, &report);
    pthread_mutex_lock(&delivery->lock);
    if (is_sent && is_from_spool) {
        spool_acknowledge(delivery->spool, batch);
    } else if (is_sent) {
        finding_queue_drop(&delivery->queue, batch->count);
    }
    if (is_sent) {
        delivery->figures.delivered += batch->count;
        delivery->moved_at = steady_time();
    }
    if (!delivery->is_stopping) {
        note_result(delivery, is_sent, &report);
    }
    pthread_cond_broadcast(&delivery->changed);
    return is_sent;
}

static void *run(void *argument) {
    struct delivery *delivery = argument;
    struct finding_batch batch;
    int64_t backoff = 0;
    pthread_mutex_lock(&delivery->lock);
    while (!delivery->is_stopping) {
        backoff = send_next(delivery, &batch) ? 0 : backoff * 2 + FIRST_BACKOFF;
        backoff = backoff < LONGEST_BACKOFF ? backoff : LONGEST_BACKOFF;
        if (!backoff && delivery->health.len) {
            announce(delivery);
        }
        int64_t until = steady_time() + (backoff ? backoff : PING_INTERVAL);
        while (!delivery->is_stopping && (backoff || !has_work(delivery)) &&
               steady_time() < until) {
            condition_wait_for(&delivery->changed, &delivery->lock, until - steady_time());
        }
    }
    pthread_mutex_unlock(&delivery->lock);
    return NULL;
}

struct delivery *delivery_start(struct destination *destination, struct spool *spool) {
    struct delivery *delivery = allocate(sizeof *delivery);
    delivery->settings = destination->settings;
    delivery->figures.destination = delivery->destination = destination;
    delivery->spool = spool;
    delivery->moved_at = steady_time();
    random_fill(delivery->queue.run, sizeof delivery->queue.run);
    pthread_mutex_init(&delivery->lock, NULL);
    pthread_cond_init(&delivery->changed, NULL);
    if (waiting(delivery)) {
        log_note("%zu findings from an earlier run wait in the spool", waiting(delivery));
    }
    thread_start(&delivery->thread, destination->type->key, run, delivery);
    return delivery;
}

bool delivery_wait(struct delivery *delivery, int64_t timeout) {
    int64_t until = steady_time() + timeout;
    pthread_mutex_lock(&delivery->lock);
    while (has_work(delivery) && steady_time() < until) {
        condition_wait_for(&delivery->changed, &delivery->lock, until - steady_time());
    }
    bool is_done = !waiting(delivery);
    pthread_mutex_unlock(&delivery->lock);
    return is_done;
}

static void stop(struct delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    delivery->is_stopping = true;
    pthread_cond_broadcast(&delivery->changed);
    pthread_mutex_unlock(&delivery->lock);
    dialler_interrupt(delivery->destination->dialler);
    pthread_join(delivery->thread, NULL);
}

void delivery_free(struct delivery *delivery) {
    if (delivery) {
        stop(delivery);
        finding_queue_drop(&delivery->queue, delivery->queue.count);
        buffer_free(&delivery->wrapped);
        buffer_free(&delivery->health);
        free(delivery);
    }
}

struct delivery_figures delivery_figures(struct delivery *delivery) {
    pthread_mutex_lock(&delivery->lock);
    struct delivery_figures figures = delivery->figures;
    figures.waiting = waiting(delivery);
    figures.queue_bytes = delivery->queue.bytes;
    figures.stuck_for = figures.waiting ? steady_time() - delivery->moved_at : 0;
    if (delivery->spool) {
        figures.spool = spool_figures(delivery->spool);
    }
    pthread_mutex_unlock(&delivery->lock);
    return figures;
}

bool delivery_is_incomplete(const struct delivery_figures *figures) {
    for (size_t i = 0; i < MOST_DESTINATION_COUNTERS; i++) {
        if (figures->counts[i] && figures->destination->type->counters[i].is_loss) {
            return true;
        }
    }
    return figures->waiting || figures->shed;
}

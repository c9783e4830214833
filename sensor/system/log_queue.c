#include "log_queue.h"

#include <inttypes.h>
#include <unistd.h>

#include "os.h"

#define MOST_WAITING (64 * KIB)
#define PATIENCE (100 * MILLISECOND)

static struct {
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below; not held while writing */
    pthread_cond_t changed;
    struct buffer waiting;
    bool is_running, is_finishing, is_writing;
    bool is_behind; /* a caller has waited in vain, so none waits until all is written */
    uint64_t dropped, dropped_untold;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static bool has_work(void) {
    return queue.waiting.len || queue.dropped_untold;
}

/* Called and left with the lock held. */
static void write_waiting(void) {
    struct buffer text = queue.waiting;
    if (queue.dropped_untold) {
        buffer_printf(&text,
                      "egret: warning: %" PRIu64 " messages were dropped while standard error "
                      "was stalled\n",
                      queue.dropped_untold);
    }
    queue.waiting = (struct buffer){0};
    queue.dropped_untold = 0;
    queue.is_writing = true;
    pthread_mutex_unlock(&queue.lock);
    write_all(STDERR_FILENO, buffer_slice(&text));
    buffer_free(&text);
    pthread_mutex_lock(&queue.lock);
    queue.is_writing = false;
    queue.is_behind = queue.is_behind && has_work();
    pthread_cond_broadcast(&queue.changed);
}

static void *run(void *unused) {
    pthread_mutex_lock(&queue.lock);
    while (has_work() || !queue.is_finishing) {
        if (has_work()) {
            write_waiting();
        } else {
            pthread_cond_wait(&queue.changed, &queue.lock);
        }
    }
    queue.is_running = queue.is_finishing = false;
    pthread_mutex_unlock(&queue.lock);
    return unused;
}

/* So a message keeps its place among the records on a terminal, and is out before an _Exit(). */
static void wait_briefly(void) {
    int64_t until = steady_time() + PATIENCE;
    while (!queue.is_behind && (has_work() || queue.is_writing)) {
        int64_t left = until - steady_time();
        if (left > 0) {
            condition_wait_for(&queue.changed, &queue.lock, left);
        } else {
            queue.is_behind = true;
        }
    }
}

void log_queue_add(struct slice text) {
    pthread_mutex_lock(&queue.lock);
    if (!queue.is_running) {
        pthread_mutex_unlock(&queue.lock);
        write_all(STDERR_FILENO, text);
        return;
    }
    if (queue.waiting.len < MOST_WAITING) {
        buffer_add(&queue.waiting, text);
    } else {
        queue.dropped++;
        queue.dropped_untold++;
    }
    pthread_cond_broadcast(&queue.changed);
    wait_briefly();
    pthread_mutex_unlock(&queue.lock);
}

void log_queue_start(void) {
    thread_start(&queue.thread, "log", run, NULL);
    pthread_mutex_lock(&queue.lock);
    queue.is_running = true;
    pthread_mutex_unlock(&queue.lock);
}

void log_queue_finish(void) {
    pthread_mutex_lock(&queue.lock);
    bool is_running = queue.is_running;
    queue.is_finishing = is_running;
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
    if (is_running) {
        pthread_join(queue.thread, NULL);
    }
}

uint64_t log_queue_dropped(void) {
    pthread_mutex_lock(&queue.lock);
    uint64_t dropped = queue.dropped;
    pthread_mutex_unlock(&queue.lock);
    return dropped;
}

#include "publisher.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "shedding.h"
#include "system/os.h"
#include "system/signals.h"

/* `bytes` holds the JSON, if that is needed apart from the line, and then the line to print. */
struct record {
    struct link link;
    bool is_finding;
    struct recent_key key;
    size_t json_len, line_at;
    struct buffer bytes;
};

struct publisher {
    struct publisher_setup setup;
    bool in_colour, shares_terminal;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work, has_room;
    struct list queue;
    size_t queue_bytes;
    bool wants_reopening, is_finishing;
    int64_t busy_since;
    struct publisher_figures figures;
};

int output_open(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
}

static void record_free(struct record *record) {
    buffer_free(&record->bytes);
    free(record);
}

static void submit(struct publisher *publisher, struct record *record) {
    size_t cap = publisher->setup.queue_bytes;
    buffer_add_byte(&record->bytes, '\n');
    pthread_mutex_lock(&publisher->lock);
    publisher->figures.findings[record->key.level] += record->is_finding;
    while (publisher->setup.may_block && publisher->queue_bytes >= cap / 2) {
        pthread_cond_wait(&publisher->has_room, &publisher->lock);
    }
    if (publisher->setup.may_block ||
        level_fits(record->key.level, publisher->queue_bytes, record->bytes.capacity, cap)) {
        publisher->queue_bytes += record->bytes.capacity;
        list_append(&publisher->queue, &record->link);
        pthread_cond_signal(&publisher->has_work);
    } else {
        publisher->figures.shed++;
        record_free(record);
    }
    pthread_mutex_unlock(&publisher->lock);
}

void publisher_finding(struct publisher *publisher, const struct finding *finding) {
    struct record *record = allocate(sizeof *record);
    record->is_finding = true;
    record->key = recent_key_of(finding);
    buffer_grow(&record->bytes, 2 * KIB);
    ecs_finding(&record->bytes, finding, &publisher->setup.observer);
    record->json_len = record->bytes.len;
    if (publisher->setup.format == FORMAT_TEXT) {
        record->line_at = record->bytes.len;
        text_finding(&record->bytes, finding, publisher->in_colour);
    }
    submit(publisher, record);
}

void publisher_transaction(struct publisher *publisher, const struct transaction *transaction) {
    struct record *record = allocate(sizeof *record);
    if (publisher->setup.format == FORMAT_TEXT) {
        text_transaction(&record->bytes, transaction);
    } else {
        ecs_transaction(&record->bytes, transaction, &publisher->setup.observer);
    }
    submit(publisher, record);
}

static void reopen(struct publisher_setup *setup) {
    int fd = output_open(setup->path);
    if (fd < 0) {
        log_warning("cannot reopen %s: %m; still writing to the old file", setup->path);
        return;
    }
    close(setup->fd);
    setup->fd = fd;
}

/* Returns an errno value, or 0. */
static int print(struct publisher *publisher, struct slice lines) {
    const struct publisher_setup *setup = &publisher->setup;
    if (publisher->shares_terminal) {
        log_progress("");
    }
    if (setup->fd < 0 || write_all(setup->fd, lines)) {
        return 0;
    }
    int error = errno;
    if (error != publisher->figures.write_error) {
        log_warning("cannot write to %s: %m; records are being lost there",
                    setup->path ? setup->path : "standard output");
    }
    if (error == EPIPE && !setup->delivery && !setup->recent) {
        request_stop(); /* nobody is left to tell */
    }
    return error;
}

/* Returns how many bytes of the queue that frees. */
static size_t publish(const struct publisher_setup *setup, const struct list *records,
                      struct buffer *lines, size_t *count) {
    size_t freed = 0;
    bool has_findings = false;
    LIST_EACH (link, records) {
        struct record *record = CONTAINER_OF(link, struct record, link);
        struct slice json = slice_first(buffer_slice(&record->bytes), record->json_len);
        if (record->is_finding && setup->delivery) {
            delivery_accept(setup->delivery, record->key.level, json);
            has_findings = true;
        }
        if (record->is_finding && setup->recent) {
            recent_add(setup->recent, &record->key, json);
        }
        buffer_add(lines, slice_from(buffer_slice(&record->bytes), record->line_at));
        freed += record->bytes.capacity;
        ++*count;
        record_free(record);
    }
    if (has_findings) {
        delivery_commit(setup->delivery);
    }
    return freed;
}

/* Called and left with the lock held. */
static void work(struct publisher *publisher) {
    struct list records = publisher->queue;
    struct buffer lines = {0};
    size_t count = 0;
    bool reopens = publisher->wants_reopening && publisher->setup.path;
    publisher->queue = (struct list){0};
    publisher->wants_reopening = false;
    publisher->busy_since = steady_time();
    pthread_mutex_unlock(&publisher->lock);
    if (reopens) {
        reopen(&publisher->setup);
    }
    size_t freed = publish(&publisher->setup, &records, &lines, &count);
    int error = count ? print(publisher, buffer_slice(&lines)) : publisher->figures.write_error;
    buffer_free(&lines);
    pthread_mutex_lock(&publisher->lock);
    publisher->busy_since = 0;
    publisher->queue_bytes -= freed;
    publisher->figures.write_error = error;
    publisher->figures.unwritten += error ? count : 0;
    pthread_cond_broadcast(&publisher->has_room);
}

static void *run(void *argument) {
    struct publisher *publisher = argument;
    pthread_mutex_lock(&publisher->lock);
    while (publisher->queue.first || !publisher->is_finishing) {
        if (publisher->queue.first || publisher->wants_reopening) {
            work(publisher);
        } else {
            pthread_cond_wait(&publisher->has_work, &publisher->lock);
        }
    }
    pthread_mutex_unlock(&publisher->lock);
    return NULL;
}

struct publisher *publisher_start(const struct publisher_setup *setup) {
    struct publisher *publisher = allocate(sizeof *publisher);
    const char *no_colour = getenv("NO_COLOR");
    publisher->setup = *setup;
    publisher->shares_terminal = isatty(setup->fd);
    publisher->in_colour = publisher->shares_terminal && !(no_colour && *no_colour) &&
                           !slice_is(slice_of(getenv("TERM")), "dumb");
    if (setup->format == FORMAT_AUTO) {
        publisher->setup.format = publisher->shares_terminal ? FORMAT_TEXT : FORMAT_JSON;
    }
    pthread_mutex_init(&publisher->lock, NULL);
    pthread_cond_init(&publisher->has_work, NULL);
    pthread_cond_init(&publisher->has_room, NULL);
    thread_start(&publisher->thread, "output", run, publisher);
    return publisher;
}

static void signal_with(struct publisher *publisher, bool *flag) {
    pthread_mutex_lock(&publisher->lock);
    *flag = true;
    pthread_cond_signal(&publisher->has_work);
    pthread_mutex_unlock(&publisher->lock);
}

void publisher_reopen(struct publisher *publisher) {
    signal_with(publisher, &publisher->wants_reopening);
}

void publisher_finish(struct publisher *publisher) {
    signal_with(publisher, &publisher->is_finishing);
    pthread_join(publisher->thread, NULL);
}

void publisher_free(struct publisher *publisher) {
    if (publisher && publisher->setup.path) {
        close(publisher->setup.fd);
    }
    free(publisher);
}

struct publisher_figures publisher_figures(struct publisher *publisher) {
    pthread_mutex_lock(&publisher->lock);
    struct publisher_figures figures = publisher->figures;
    figures.stuck_for = publisher->busy_since ? steady_time() - publisher->busy_since : 0;
    pthread_mutex_unlock(&publisher->lock);
    return figures;
}

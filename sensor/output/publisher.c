#include "publisher.h"

#include <unistd.h>

#include "shedding.h"
#include "system/os.h"

#define GATHER_TIME (10 * MILLISECOND)
#define FEW_BYTES (64 * KIB)

struct publisher {
    struct publisher_setup setup;
    struct printer *printer;
    bool in_colour;
    bool is_handed_on[FORMAT_COUNT]; /* to a delivery */
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work, has_room, is_urgent;
    struct list queue;
    size_t queue_bytes;
    bool is_finishing;
    int64_t busy_since;
    struct publisher_figures figures;
};

/* The halves are fixed, so a printer that is full takes no room from Redis's findings. */
static size_t half_of_the_room(const struct publisher_setup *setup) {
    return setup->queue_bytes / 2;
}

/* This queue stops at half of its share, which leaves room for each thread's last record. */
static void wait_for_room(struct publisher *publisher) {
    pthread_mutex_lock(&publisher->lock);
    while (publisher->queue_bytes >= half_of_the_room(&publisher->setup) / 2) {
        pthread_cond_wait(&publisher->has_room, &publisher->lock);
    }
    pthread_mutex_unlock(&publisher->lock);
    printer_wait_for_room(publisher->printer);
}

static bool has_much(const struct publisher *publisher) {
    return publisher->queue_bytes >= size_min(FEW_BYTES, half_of_the_room(&publisher->setup) / 8);
}

/* Any waiting comes last, so that the finding in hand still gets to Redis. */
static void submit(struct publisher *publisher, struct record *record) {
    buffer_add_byte(&record->bytes, '\n');
    pthread_mutex_lock(&publisher->lock);
    publisher->figures.findings[record->level] += record->is_finding;
    if (publisher->setup.may_block ||
        level_fits(record->level, publisher->queue_bytes, record_size(record),
                   half_of_the_room(&publisher->setup))) {
        publisher->queue_bytes += record_size(record);
        list_append(&publisher->queue, &record->link);
        pthread_cond_signal(&publisher->has_work);
        if (has_much(publisher)) {
            pthread_cond_signal(&publisher->is_urgent);
        }
    } else {
        publisher->figures.shed++;
        record_free(record);
    }
    pthread_mutex_unlock(&publisher->lock);
    if (publisher->setup.may_block) {
        wait_for_room(publisher);
    }
}

static void render(const struct publisher *publisher, const struct finding *finding,
                   enum format format, struct record *record) {
    struct buffer *out = &record->bytes;
    record->formats[format].at = out->len;
    if (format == FORMAT_TEXT) {
        text_finding(out, finding, publisher->in_colour);
    } else if (format == FORMAT_OCSF) {
        ocsf_finding(out, finding, &publisher->setup.observer);
    } else {
        ecs_finding(out, finding, &publisher->setup.observer);
    }
    record->formats[format].len = out->len - record->formats[format].at;
}

void publisher_finding(struct publisher *publisher, const struct finding *finding) {
    struct record *record = allocate(sizeof *record);
    record->is_finding = true;
    record->level = finding->level;
    buffer_grow(&record->bytes, 2 * KIB);
    for (enum format format = FORMAT_JSON; format < FORMAT_COUNT; format++) {
        if (publisher->is_handed_on[format] && format != publisher->setup.format) {
            render(publisher, finding, format, record);
        }
    }
    record->line_at = record->bytes.len;
    render(publisher, finding, publisher->setup.format, record);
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

static void deliver(const struct publisher_delivery *to, const struct list *records) {
    bool has_findings = false;
    LIST_EACH (link, records) {
        const struct record *record = CONTAINER_OF(link, struct record, link);
        if (record->is_finding) {
            delivery_accept(to->delivery, record->level, record_as(record, to->format));
            has_findings = true;
        }
    }
    if (has_findings) {
        delivery_commit(to->delivery);
    }
}

/* Returns how many bytes of the queue that frees. */
static size_t publish(const struct publisher_setup *setup, const struct list *records) {
    size_t freed = 0;
    for (size_t i = 0; i < MOST_DELIVERIES; i++) {
        if (setup->deliveries[i].delivery) {
            deliver(&setup->deliveries[i], records);
        }
    }
    LIST_EACH (link, records) {
        freed += record_size(CONTAINER_OF(link, struct record, link));
    }
    return freed;
}

/* Called and left with the lock held. */
static void work(struct publisher *publisher) {
    struct list records = publisher->queue;
    publisher->queue = (struct list){0};
    publisher->busy_since = steady_time();
    pthread_mutex_unlock(&publisher->lock);
    size_t freed = publish(&publisher->setup, &records);
    printer_add(publisher->printer, records);
    pthread_mutex_lock(&publisher->lock);
    publisher->busy_since = 0;
    publisher->queue_bytes -= freed;
    pthread_cond_broadcast(&publisher->has_room);
}

/* Waking two threads for each record costs more than making it. So the first after a quiet time
 * goes at once, and those behind it go together. */
static void gather(struct publisher *publisher) {
    if (!publisher->is_finishing && !has_much(publisher)) {
        condition_wait_for(&publisher->is_urgent, &publisher->lock, GATHER_TIME);
    }
}

static void *run(void *argument) {
    struct publisher *publisher = argument;
    pthread_mutex_lock(&publisher->lock);
    while (publisher->queue.first || !publisher->is_finishing) {
        if (publisher->queue.first) {
            work(publisher);
            gather(publisher);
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
    bool is_terminal = isatty(setup->fd);
    publisher->setup = *setup;
    publisher->in_colour =
        is_terminal && !(no_colour && *no_colour) && !slice_is(slice_of(getenv("TERM")), "dumb");
    if (setup->format == FORMAT_AUTO) {
        publisher->setup.format = is_terminal ? FORMAT_TEXT : FORMAT_JSON;
    }
    for (size_t i = 0; i < MOST_DELIVERIES; i++) {
        if (setup->deliveries[i].delivery) {
            publisher->is_handed_on[setup->deliveries[i].format] = true;
        }
    }
    publisher->printer = printer_start(&(struct printer_setup){
        .fd = setup->fd,
        .path = setup->path,
        .queue_bytes = half_of_the_room(setup),
        .may_shed = !setup->may_block,
        .is_only_output = !setup->is_stored && !publisher->is_handed_on[FORMAT_JSON] &&
                          !publisher->is_handed_on[FORMAT_OCSF],
    });
    pthread_mutex_init(&publisher->lock, NULL);
    pthread_cond_init(&publisher->has_work, NULL);
    pthread_cond_init(&publisher->has_room, NULL);
    pthread_cond_init(&publisher->is_urgent, NULL);
    thread_start(&publisher->thread, "output", run, publisher);
    return publisher;
}

void publisher_reopen(struct publisher *publisher) {
    printer_reopen(publisher->printer);
}

void publisher_finish(struct publisher *publisher) {
    pthread_mutex_lock(&publisher->lock);
    publisher->is_finishing = true;
    pthread_cond_signal(&publisher->has_work);
    pthread_cond_signal(&publisher->is_urgent);
    pthread_mutex_unlock(&publisher->lock);
    pthread_join(publisher->thread, NULL);
    printer_finish(publisher->printer);
}

void publisher_free(struct publisher *publisher) {
    if (publisher) {
        printer_free(publisher->printer);
    }
    free(publisher);
}

struct publisher_figures publisher_figures(struct publisher *publisher) {
    pthread_mutex_lock(&publisher->lock);
    struct publisher_figures figures = publisher->figures;
    figures.stuck_for = publisher->busy_since ? steady_time() - publisher->busy_since : 0;
    pthread_mutex_unlock(&publisher->lock);
    figures.printing = printer_figures(publisher->printer);
    return figures;
}

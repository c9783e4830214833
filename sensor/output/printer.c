#include "printer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shedding.h"
#include "system/os.h"
#include "system/signals.h"

/* Small enough that a slow reader frees room bit by bit, and is not taken for a stuck one. */
#define BATCH_BYTES (64 * KIB)

struct printer {
    struct printer_setup setup;
    bool shares_terminal;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below; not held while writing */
    pthread_cond_t has_work, has_room;
    struct list queue;
    size_t queue_bytes; /* with the batch that is being written */
    bool wants_reopening, is_finishing;
    bool is_shedding; /* since the queue was last empty */
    int64_t busy_since;
    struct printer_figures figures;
};

struct batch {
    struct list records;
    size_t count, size;
};

/* A line that an earlier run left unfinished must not swallow the next one. */
static void end_last_line(int fd, const char *path) {
    struct stat status;
    char last = '\n';
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size) {
        int reading = open(path, O_RDONLY | O_CLOEXEC);
        if (pread(reading, &last, 1, status.st_size - 1) == 1 && last != '\n') {
            write_all(fd, SLICE("\n"));
        }
        close(reading);
    }
}

int output_open(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
    if (fd >= 0) {
        end_last_line(fd, path);
    }
    return fd;
}

/* If the disk fills, what was written of a line is taken back. */
static bool write_whole_lines(int fd, struct slice lines) {
    struct stat before;
    struct stat after;
    bool is_file = fstat(fd, &before) == 0 && S_ISREG(before.st_mode);
    if (write_all(fd, lines)) {
        return true;
    }
    int error = errno;
    if (is_file && fstat(fd, &after) == 0 && after.st_size > before.st_size) {
        struct slice written = slice_first(lines, (size_t)(after.st_size - before.st_size));
        size_t end = slice_find_last_byte(written, '\n');
        off_t whole = before.st_size + (off_t)(end < written.len ? end + 1 : 0);
        if (ftruncate(fd, whole) == 0) {
            lseek(fd, whole, SEEK_SET);
        }
    }
    errno = error;
    return false;
}

static const char *name_of(const struct printer *printer) {
    return printer->setup.path ? printer->setup.path : "standard output";
}

static void enqueue(struct printer *printer, struct record *record) {
    if (!printer->setup.may_shed || level_fits(record->level, printer->queue_bytes,
                                               record_size(record), printer->setup.queue_bytes)) {
        printer->queue_bytes += record_size(record);
        list_append(&printer->queue, &record->link);
    } else {
        printer->figures.shed++;
        printer->is_shedding = true;
        record_free(record);
    }
}

void printer_add(struct printer *printer, struct list records) {
    pthread_mutex_lock(&printer->lock);
    bool was_shedding = printer->is_shedding;
    LIST_EACH (link, &records) {
        enqueue(printer, CONTAINER_OF(link, struct record, link));
    }
    bool starts_shedding = printer->is_shedding && !was_shedding;
    pthread_cond_signal(&printer->has_work);
    pthread_mutex_unlock(&printer->lock);
    if (starts_shedding) {
        log_warning("%s does not keep up; records are being shed there, low levels first",
                    name_of(printer));
    }
}

void printer_wait_for_room(struct printer *printer) {
    pthread_mutex_lock(&printer->lock);
    while (printer->queue_bytes >= printer->setup.queue_bytes) {
        pthread_cond_wait(&printer->has_room, &printer->lock);
    }
    pthread_mutex_unlock(&printer->lock);
}

static void reopen(struct printer_setup *setup) {
    int fd = output_open(setup->path);
    if (fd < 0) {
        log_warning("cannot reopen %s: %m; still writing to the old file", setup->path);
        return;
    }
    close(setup->fd);
    setup->fd = fd;
}

/* Returns an errno value, or 0. */
static int write_lines(const struct printer *printer, struct slice lines) {
    if (printer->shares_terminal) {
        log_progress("");
    }
    if (printer->setup.fd < 0 || write_whole_lines(printer->setup.fd, lines)) {
        return 0;
    }
    int error = errno;
    if (error != printer->figures.write_error) {
        log_warning("cannot write to %s: %m; records are being lost there", name_of(printer));
    }
    if (error == EPIPE && printer->setup.is_only_output) {
        request_stop(); /* nobody is left to tell */
    }
    return error;
}

/* Frees the records. Returns an errno value, or 0. */
static int print(const struct printer *printer, const struct list *records) {
    struct buffer lines = {0};
    LIST_EACH (link, records) {
        struct record *record = CONTAINER_OF(link, struct record, link);
        buffer_add(&lines, slice_from(buffer_slice(&record->bytes), record->line_at));
        record_free(record);
    }
    int error = write_lines(printer, buffer_slice(&lines));
    buffer_free(&lines);
    return error;
}

static struct batch take_batch(struct list *queue) {
    struct batch batch = {0};
    while (queue->first && batch.size < BATCH_BYTES) {
        struct link *link = queue->first;
        list_remove(queue, link);
        list_append(&batch.records, link);
        batch.size += record_size(CONTAINER_OF(link, struct record, link));
        batch.count++;
    }
    return batch;
}

/* Called and left with the lock held. */
static void work(struct printer *printer) {
    struct batch batch = take_batch(&printer->queue);
    bool reopens = printer->wants_reopening && printer->setup.path;
    printer->wants_reopening = false;
    printer->busy_since = steady_time();
    pthread_mutex_unlock(&printer->lock);
    if (reopens) {
        reopen(&printer->setup);
    }
    int error = batch.count ? print(printer, &batch.records) : printer->figures.write_error;
    pthread_mutex_lock(&printer->lock);
    printer->busy_since = 0;
    printer->queue_bytes -= batch.size;
    printer->is_shedding = printer->is_shedding && printer->queue.first;
    printer->figures.write_error = error;
    printer->figures.unwritten += error ? batch.count : 0;
    pthread_cond_broadcast(&printer->has_room);
}

static void *run(void *argument) {
    struct printer *printer = argument;
    pthread_mutex_lock(&printer->lock);
    while (printer->queue.first || !printer->is_finishing) {
        if (printer->queue.first || printer->wants_reopening) {
            work(printer);
        } else {
            pthread_cond_wait(&printer->has_work, &printer->lock);
        }
    }
    pthread_mutex_unlock(&printer->lock);
    return NULL;
}

struct printer *printer_start(const struct printer_setup *setup) {
    struct printer *printer = allocate(sizeof *printer);
    printer->setup = *setup;
    printer->shares_terminal = isatty(setup->fd);
    pthread_mutex_init(&printer->lock, NULL);
    pthread_cond_init(&printer->has_work, NULL);
    pthread_cond_init(&printer->has_room, NULL);
    thread_start(&printer->thread, "print", run, printer);
    return printer;
}

static void signal_with(struct printer *printer, bool *flag) {
    pthread_mutex_lock(&printer->lock);
    *flag = true;
    pthread_cond_signal(&printer->has_work);
    pthread_mutex_unlock(&printer->lock);
}

void printer_reopen(struct printer *printer) {
    signal_with(printer, &printer->wants_reopening);
}

void printer_finish(struct printer *printer) {
    signal_with(printer, &printer->is_finishing);
    pthread_join(printer->thread, NULL);
}

void printer_free(struct printer *printer) {
    if (printer->setup.path) {
        close(printer->setup.fd);
    }
    free(printer);
}

struct printer_figures printer_figures(struct printer *printer) {
    pthread_mutex_lock(&printer->lock);
    struct printer_figures figures = printer->figures;
    figures.stuck_for = printer->busy_since ? steady_time() - printer->busy_since : 0;
    pthread_mutex_unlock(&printer->lock);
    return figures;
}

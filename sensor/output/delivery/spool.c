#include "spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spool_format.h"
#include "system/os.h"

/* A file is removed when all of it is delivered, so files are kept small. */
#define SEGMENT_BYTES (256 * KIB)
#define LARGEST_SEGMENT (4 * MIB)
enum { NAME_DIGITS = 16, NAME_SIZE = NAME_DIGITS + sizeof ".spool" };

struct segment {
    struct link link;
    uint64_t id;
    size_t bytes, findings; /* the latter not yet delivered */
    size_t delivered_to;    /* an offset */
};

struct spool {
    int folder;
    const char *path;
    struct list segments;
    uint64_t next_id;
    struct spool_figures figures;
    int writing; /* the last segment, or -1 */
    bool needs_sync;
    uint8_t run[RUN_ID_SIZE];
    uint64_t last_number;
    struct buffer record, contents;
    size_t peeked_to;
};

static struct segment *segment_at(struct link *link) {
    return link ? CONTAINER_OF(link, struct segment, link) : NULL;
}

static char *name_of(uint64_t id, char name[NAME_SIZE]) {
    snprintf(name, NAME_SIZE, "%016" PRIx64 ".spool", id);
    return name;
}

static bool load(struct spool *spool, uint64_t id) {
    char name[NAME_SIZE];
    int fd = openat(spool->folder, name_of(id, name), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    spool->contents.len = 0;
    bool is_read = fd >= 0 && read_all(fd, LARGEST_SEGMENT, &spool->contents);
    if (fd >= 0) {
        close(fd);
    }
    return is_read;
}

static struct segment *add_segment(struct spool *spool, uint64_t id) {
    struct segment *segment = allocate(sizeof *segment);
    segment->id = id;
    segment->delivered_to = SPOOL_HEADER_SIZE;
    list_append(&spool->segments, &segment->link);
    spool->next_id = id + 1;
    return segment;
}

static void count(struct spool *spool, struct segment *segment, size_t findings, size_t bytes) {
    segment->findings += findings;
    segment->bytes += bytes;
    spool->figures.findings += findings;
    spool->figures.bytes += bytes;
}

static void stop_writing(struct spool *spool) {
    if (spool->writing >= 0) {
        close(spool->writing);
        spool->writing = -1;
    }
}

static void drop_segment(struct spool *spool, struct segment *segment, bool removes_file) {
    char name[NAME_SIZE];
    if (!segment->link.next) {
        stop_writing(spool);
    }
    if (removes_file) {
        unlinkat(spool->folder, name_of(segment->id, name), 0);
    }
    count(spool, segment, -segment->findings, -segment->bytes);
    list_remove(&spool->segments, &segment->link);
    free(segment);
}

static bool recover(struct spool *spool, uint64_t id, struct problem *problem) {
    char name[NAME_SIZE];
    uint8_t run[RUN_ID_SIZE];
    if (!load(spool, id)) {
        return FAIL(problem, "cannot read %s/%s: %m; give the spool to the user that egret runs as",
                    spool->path, name_of(id, name));
    }
    enum spool_header header = spool_read_header(buffer_slice(&spool->contents), run);
    if (header == HEADER_TOO_NEW) {
        return FAIL(problem,
                    "%s/%s was written by a later egret; drain it with that one, or move it away",
                    spool->path, name_of(id, name));
    }
    struct segment *segment = add_segment(spool, id);
    struct slice rest = slice_from(buffer_slice(&spool->contents), SPOOL_HEADER_SIZE);
    size_t skipped =
        header == HEADER_DAMAGED ? size_min(spool->contents.len, SPOOL_HEADER_SIZE) : 0;
    struct slice finding;
    count(spool, segment, 0, spool->contents.len);
    for (uint64_t number; spool_read_record(&rest, &number, &finding, &skipped);) {
        count(spool, segment, 1, 0);
    }
    if (skipped) {
        spool->figures.damaged++;
        log_warning("%s/%s has %zu torn or damaged bytes; its %zu sound findings are kept",
                    spool->path, name_of(id, name), skipped, segment->findings);
    }
    if (!segment->findings) {
        drop_segment(spool, segment, true);
    }
    return true;
}

static bool recover_all(struct spool *spool, struct problem *problem) {
    struct dirent **entries = NULL;
    int found = scandirat(spool->folder, ".", &entries, NULL, alphasort);
    bool is_sound =
        (found >= 0 && faccessat(spool->folder, ".", W_OK, AT_EACCESS) == 0) ||
        FAIL(problem, "cannot use the spool %s: %m; give it to the user that egret runs as",
             spool->path);
    for (int i = 0; i < found; i++) {
        struct slice name = slice_of(entries[i]->d_name);
        uint64_t id;
        if (is_sound && slice_is(slice_from(name, NAME_DIGITS), ".spool") &&
            slice_to_number(slice_first(name, NAME_DIGITS), 16, &id)) {
            is_sound = recover(spool, id, problem);
        }
        free(entries[i]);
    }
    free(entries);
    return is_sound;
}

struct spool *spool_open(int folder, const char *path, struct problem *problem) {
    struct spool *spool = allocate(sizeof *spool);
    *spool = (struct spool){.folder = folder, .path = path, .writing = -1};
    random_fill(spool->run, sizeof spool->run);
    bool is_locked = flock(folder, LOCK_EX | LOCK_NB) == 0 ||
                     FAIL(problem, "another egret uses the spool %s; give each its own", path);
    if (!is_locked || !recover_all(spool, problem)) {
        spool_close(spool);
        return NULL;
    }
    return spool;
}

void spool_close(struct spool *spool) {
    if (spool) {
        spool_sync(spool);
        LIST_EACH (link, &spool->segments) {
            drop_segment(spool, segment_at(link), false);
        }
        close(spool->folder);
        buffer_free(&spool->record);
        buffer_free(&spool->contents);
        free(spool);
    }
}

static bool start_segment(struct spool *spool) {
    char name[NAME_SIZE];
    spool_sync(spool);
    stop_writing(spool);
    spool->writing = openat(spool->folder, name_of(spool->next_id, name),
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (spool->writing >= 0) {
        add_segment(spool, spool->next_id);
        spool_write_header(&spool->record, spool->run);
    }
    return spool->writing >= 0;
}

/* Takes back a partial write, so that a full disk leaves no torn record. */
static void undo_append(struct spool *spool, struct segment *segment) {
    int error = errno;
    (void)!ftruncate(spool->writing, (off_t)segment->bytes);
    spool_sync(spool);
    stop_writing(spool);
    if (!segment->findings) {
        drop_segment(spool, segment, true);
    }
    errno = error;
}

bool spool_append(struct spool *spool, struct slice finding) {
    spool->record.len = 0;
    if ((spool->writing < 0 || segment_at(spool->segments.last)->bytes >= SEGMENT_BYTES) &&
        !start_segment(spool)) {
        return false;
    }
    struct segment *segment = segment_at(spool->segments.last);
    spool_write_record(&spool->record, ++spool->last_number, finding);
    if (!write_all(spool->writing, buffer_slice(&spool->record))) {
        undo_append(spool, segment);
        return false;
    }
    count(spool, segment, 1, spool->record.len);
    spool->needs_sync = true;
    return true;
}

void spool_sync(struct spool *spool) {
    if (spool->needs_sync && spool->writing >= 0 &&
        (fdatasync(spool->writing) != 0 || fsync(spool->folder) != 0)) {
        log_warning("cannot flush the spool %s to disk: %m", spool->path);
    }
    spool->needs_sync = false;
}

static void fill(struct spool *spool, const struct segment *segment, struct finding_batch *batch) {
    struct slice rest = slice_from(buffer_slice(&spool->contents), segment->delivered_to);
    size_t skipped = 0;
    spool_read_header(buffer_slice(&spool->contents), batch->run);
    while (batch->count < size_min(BATCH_FINDINGS, segment->findings) &&
           spool_read_record(&rest, &batch->numbers[batch->count], &batch->findings[batch->count],
                             &skipped)) {
        batch->count++;
    }
    spool->peeked_to = spool->contents.len - rest.len;
}

bool spool_peek(struct spool *spool, struct finding_batch *batch) {
    batch->count = 0;
    for (struct segment *segment; !batch->count && (segment = segment_at(spool->segments.first));) {
        bool is_loaded = load(spool, segment->id);
        if (is_loaded) {
            fill(spool, segment, batch);
        }
        if (!batch->count) { /* a file that cannot be read now stays, for the next start */
            spool->figures.damaged++;
            log_warning("%zu findings in the spool %s can no longer be read", segment->findings,
                        spool->path);
            drop_segment(spool, segment, is_loaded);
        }
    }
    return batch->count > 0;
}

void spool_acknowledge(struct spool *spool, const struct finding_batch *batch) {
    struct segment *segment = segment_at(spool->segments.first);
    segment->delivered_to = spool->peeked_to;
    count(spool, segment, -batch->count, 0);
    if (!segment->findings) {
        drop_segment(spool, segment, true);
    }
}

struct spool_figures spool_figures(const struct spool *spool) {
    return spool->figures;
}

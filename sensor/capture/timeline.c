#include "timeline.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/timer.h"
#include "savefile.h"

/* Files that overlap in time are open together; beyond this many, the next must wait. */
enum { MOST_OPEN = 64, MOST_FILES = 1 << 20 };

struct source {
    const char *name;
    size_t index;
    int64_t first_time;
    int64_t due, previous_time; /* when `next` has its turn; the stamp before it */
    uint64_t size;
    bool has_given_secrets;
    struct savefile *file; /* NULL while it is closed */
    struct frame next;
    enum savefile_result state; /* of reading `next` */
};

struct timeline {
    struct strings names;
    struct source *sources; /* by their first packets */
    size_t count, started;
    struct source *open[MOST_OPEN];
    size_t open_count;
    struct source *handed_out; /* its frame is in use, and it has yet to move on */
    uint64_t total_bytes, finished_bytes;
    bool has_pipe;
    struct input_hooks hooks;
};

static void close_source(struct source *source) {
    if (source->file) {
        savefile_free(source->file);
        free(source->file);
        source->file = NULL;
    }
}

static bool check_links(const struct source *source, struct problem *problem) {
    const struct savefile *file = source->file;
    if (file->has_supported_link || file->unsupported_link < 0) {
        return true;
    }
    return FAIL(problem,
                "%s has link type %d, which egret cannot read; capture on an Ethernet, raw IP or "
                "Linux cooked interface",
                source->name, file->unsupported_link);
}

static bool check_start(struct source *source, struct problem *problem) {
    enum savefile_result result = savefile_start(source->file);
    int error = source->file->input.error;
    if (result == SAVEFILE_OK) {
        return source->file->is_pcapng || check_links(source, problem);
    }
    if (error && error != EILSEQ) {
        return FAIL(problem, "cannot read %s: %s", source->name, strerror(error));
    }
    if (error) {
        return FAIL(problem, "cannot unpack %s as %s: %s", source->name,
                    unpacker_name(source->file->input.unpacker), source->file->input.damage);
    }
    if (result == SAVEFILE_END) {
        return FAIL(problem, "%s is empty; record a capture with tcpdump -w", source->name);
    }
    return FAIL(problem,
                "%s is not a capture; egret reads pcap and pcapng, plain or packed with "
                "gzip, zstd or lz4",
                source->name);
}

/* Leaves the source at its first frame. */
static bool open_source(struct timeline *timeline, struct source *source, struct problem *problem) {
    int fd =
        strcmp(source->name, "-") == 0 ? STDIN_FILENO : open(source->name, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        return FAIL(problem, "cannot open %s: %m; check the path and its permissions",
                    source->name);
    }
    source->size = (uint64_t)status.st_size;
    source->file = allocate(sizeof *source->file);
    source->file->input =
        (struct input){fd, !S_ISREG(status.st_mode) || fd == STDIN_FILENO, timeline->hooks};
    source->file->input.hooks.secrets = source->has_given_secrets ? NULL : timeline->hooks.secrets;
    source->file->latest.source = source->index & (MOST_FILES - 1);
    if (!check_start(source, problem)) {
        close_source(source);
        return false;
    }
    source->state = savefile_next(source->file, &source->next);
    source->first_time = source->state == SAVEFILE_OK ? source->next.stamp.time : 0;
    source->due = source->previous_time = source->first_time;
    return true;
}

/* They may follow their packets, so a pcapng file is read through once before it is analysed. */
static void find_secrets(const struct timeline *timeline, struct source *source) {
    while (timeline->hooks.secrets && source->file->is_pcapng && source->state == SAVEFILE_OK) {
        source->state = savefile_next(source->file, &source->next);
    }
    source->has_given_secrets = true;
}

static bool add_file(struct timeline *timeline, const char *path, struct problem *problem) {
    struct source source = {.name = path, .index = timeline->count};
    if (timeline->count == MOST_FILES) {
        return FAIL(problem, "more than %d files; read them in several runs", MOST_FILES);
    }
    if (!open_source(timeline, &source, problem)) {
        return false;
    }
    source.name = *ARRAY_ADD(timeline->names.items, timeline->names.count) =
        string_copy(slice_of(path));
    timeline->total_bytes += source.size;
    timeline->has_pipe |= source.file->input.is_pipe;
    if (!source.file->input.is_pipe) {
        find_secrets(timeline, &source);
        close_source(&source);
    }
    *ARRAY_ADD(timeline->sources, timeline->count) = source;
    return true;
}

static bool add_folder(struct timeline *timeline, const char *folder, struct problem *problem) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    size_t before = timeline->count;
    if (count < 0) {
        return FAIL(problem, "cannot read %s: %m; check its permissions", folder);
    }
    for (int i = 0; i < count; i++) {
        struct buffer path = {0};
        struct stat status;
        buffer_printf(&path, "%s%s%s", folder, slice_ends_nocase(slice_of(folder), "/") ? "" : "/",
                      entries[i]->d_name);
        bool is_file = stat(buffer_string(&path), &status) == 0 && S_ISREG(status.st_mode);
        if (is_file && entries[i]->d_name[0] != '.' &&
            !add_file(timeline, buffer_string(&path), problem)) {
            log_warning("skipped: %s", problem->text);
        }
        buffer_free(&path);
        free(entries[i]);
    }
    free(entries);
    return timeline->count > before ||
           FAIL(problem, "%s holds no capture; give a pcap or pcapng file, or a folder of them",
                folder);
}

static int by_first_packet(const void *left, const void *right) {
    const struct source *a = left;
    const struct source *b = right;
    if (a->first_time != b->first_time) {
        return a->first_time < b->first_time ? -1 : 1;
    }
    return a->index < b->index ? -1 : 1;
}

struct timeline *timeline_open(const struct strings *paths, struct input_hooks hooks,
                               struct problem *problem) {
    struct timeline *timeline = allocate(sizeof *timeline);
    timeline->hooks = hooks;
    for (size_t i = 0; i < paths->count; i++) {
        struct stat status;
        bool is_folder = stat(paths->items[i], &status) == 0 && S_ISDIR(status.st_mode);
        if (!(is_folder ? add_folder : add_file)(timeline, paths->items[i], problem)) {
            timeline_free(timeline);
            return NULL;
        }
    }
    if (timeline->count) {
        qsort(timeline->sources, timeline->count, sizeof *timeline->sources, by_first_packet);
    }
    return timeline;
}

void timeline_free(struct timeline *timeline) {
    if (timeline) {
        for (size_t i = 0; i < timeline->count; i++) {
            close_source(&timeline->sources[i]);
        }
        free(timeline->sources);
        strings_free(&timeline->names);
        free(timeline);
    }
}

static bool finish_source(struct timeline *timeline, struct source *source,
                          struct counters *counters, struct problem *problem) {
    int error = source->file->input.error;
    unsigned long long frames = source->file->latest.number;
    bool is_sound = check_links(source, problem);
    if (error && error != EILSEQ && error != ECANCELED) {
        is_sound = FAIL(problem, "cannot read %s after packet %llu: %s", source->name, frames,
                        strerror(error));
    } else if (source->state != SAVEFILE_END && error != ECANCELED) {
        counters->files_damaged++;
        log_warning("%s is %s after packet %llu; what came before was analysed", source->name,
                    source->state == SAVEFILE_CUT ? "cut short" : "damaged", frames);
        if (error) {
            log_warning("cannot unpack the rest of %s as %s: %s", source->name,
                        unpacker_name(source->file->input.unpacker), source->file->input.damage);
        }
    }
    timeline->finished_bytes += source->size;
    close_source(source);
    return is_sound;
}

/* The open source whose frame comes first; before it, one that has ended. */
static size_t earliest(const struct timeline *timeline) {
    size_t best = 0;
    for (size_t i = 0; i < timeline->open_count; i++) {
        if (timeline->open[i]->state != SAVEFILE_OK) {
            return i;
        }
        best = timeline->open[i]->due < timeline->open[best]->due ? i : best;
    }
    return best;
}

static bool is_due(const struct timeline *timeline, const struct source *current) {
    if (timeline->started == timeline->count || timeline->open_count == MOST_OPEN) {
        return false;
    }
    return !current || timeline->sources[timeline->started].first_time < current->due;
}

/* One wild stamp must not put the rest of its file behind all the others. */
static void move_on(struct source *source) {
    source->state = savefile_next(source->file, &source->next);
    int64_t time = source->next.stamp.time;
    bool is_wild = time - source->previous_time > DAY && time - source->due > DAY;
    source->due = is_wild ? source->due : time;
    source->previous_time = time;
}

enum timeline_result timeline_next(struct timeline *timeline, struct frame *frame,
                                   struct counters *counters, struct problem *problem) {
    struct source *last = timeline->handed_out;
    if (last && timeline->open_count == 1 &&
        timeline->started == timeline->count) { /* nothing to merge with */
        last->state = savefile_next(last->file, frame);
        if (last->state == SAVEFILE_OK) {
            return TIMELINE_FRAME;
        }
    } else if (last) {
        move_on(last);
    }
    timeline->handed_out = NULL;
    for (;;) {
        size_t slot = earliest(timeline);
        struct source *source = timeline->open_count ? timeline->open[slot] : NULL;
        if (source && source->state != SAVEFILE_OK) {
            memmove(&timeline->open[slot], &timeline->open[slot + 1],
                    (--timeline->open_count - slot) * sizeof(struct source *));
            if (!finish_source(timeline, source, counters, problem)) {
                return TIMELINE_FAILED;
            }
        } else if (is_due(timeline, source)) {
            source = &timeline->sources[timeline->started++];
            if (!source->file && !open_source(timeline, source, problem)) {
                return TIMELINE_FAILED;
            }
            timeline->open[timeline->open_count++] = source;
        } else if (source) {
            *frame = source->next;
            timeline->handed_out = source;
            return TIMELINE_FRAME;
        } else {
            return TIMELINE_END;
        }
    }
}

bool timeline_has_pipe(const struct timeline *timeline) {
    return timeline->has_pipe;
}

const struct strings *timeline_names(const struct timeline *timeline) {
    return &timeline->names;
}

double timeline_progress(const struct timeline *timeline) {
    uint64_t done = timeline->finished_bytes;
    for (size_t i = 0; i < timeline->open_count; i++) {
        done += timeline->open[i]->file->input.file_bytes;
    }
    return timeline->has_pipe || !timeline->total_bytes
               ? -1
               : (double)done / (double)timeline->total_bytes;
}

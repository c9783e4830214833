#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/os.h"

#define FOLDER "evidence"
#define SUFFIX ".pcapng"
#define UNFINISHED FOLDER "/unfinished"
enum { MOST_FILES = 100000, BLOCK_SIZE = 4096, PATH_SIZE = 64 };

struct stored_file {
    struct table_node node;
    struct link in_rank;
    char incident[EVENT_ID_SIZE];
    size_t bytes, rank;
    int64_t written_at;
};

static bool is_incident_id(struct slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (!is_one_of(slice_at(text, i), "0123456789abcdef")) {
            return false;
        }
    }
    return text.len == EVENT_ID_SIZE - 1;
}

static const char *path_of(struct slice incident, char path[PATH_SIZE]) {
    text_format(path, PATH_SIZE, FOLDER "/%.*s" SUFFIX, (int)incident.len,
                (const char *)incident.data);
    return path;
}

int capture_open(int state_folder, struct slice incident) {
    char path[PATH_SIZE];
    return is_incident_id(incident) ? openat(state_folder, path_of(incident, path),
                                             O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                                    : -1;
}

static size_t rank_of(const struct facts *facts) {
    enum level highest = LEVEL_LOW;
    enum level level;
    for (struct slice lines = buffer_slice(&facts->lines);
         level_parse(facts_next(&lines, "level"), &level);) {
        highest = level > highest ? level : highest;
    }
    return facts_have(facts, "proof") ? RANK_PROOF : (size_t)highest;
}

static struct stored_file *find(const struct evidence_folder *folder, const char *incident) {
    struct table_node *node = table_find(&folder->files, hash_bytes(slice_of(incident), 0));
    return node ? CONTAINER_OF(node, struct stored_file, node) : NULL;
}

size_t folder_size_of(const struct evidence_folder *folder, const char *incident) {
    const struct stored_file *file = find(folder, incident);
    return file ? file->bytes : 0;
}

static void forget(struct evidence_folder *folder, struct stored_file *file) {
    if (file) {
        folder->bytes -= file->bytes;
        list_remove(&folder->by_rank[file->rank], &file->in_rank);
        table_remove(&folder->files, &file->node);
        free(file);
    }
}

static void note(struct evidence_folder *folder, struct stored_file seen) {
    forget(folder, find(folder, seen.incident));
    struct stored_file *file = allocate(sizeof *file);
    *file = seen;
    folder->bytes += file->bytes;
    table_insert(&folder->files, &file->node, hash_bytes(slice_of(file->incident), 0));
    list_append(&folder->by_rank[file->rank], &file->in_rank);
}

static struct stored_file describe(int fd, struct slice incident, size_t rank) {
    struct stat status = {0};
    fstat(fd, &status);
    struct stored_file file = {
        .bytes = ((size_t)status.st_size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE,
        .rank = rank,
        .written_at = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000};
    slice_to_string(incident, file.incident, sizeof file.incident);
    return file;
}

static int oldest_first(const void *left, const void *right) {
    int64_t a = ((const struct stored_file *)left)->written_at;
    int64_t b = ((const struct stored_file *)right)->written_at;
    return (a > b) - (a < b);
}

/* A file of a later version may be anything, so it is kept longest. */
static void look_at(const struct evidence_folder *folder, struct slice name, struct buffer *found) {
    struct slice incident = slice_take(&name, EVENT_ID_SIZE - 1);
    int fd = slice_is(name, SUFFIX) ? capture_open(folder->state_folder, incident) : -1;
    if (fd >= 0) {
        struct facts facts = {0};
        size_t rank = capture_file_read_facts(fd, &facts) ? rank_of(&facts) : RANK_PROOF;
        struct stored_file file = describe(fd, incident, rank);
        buffer_add(found, slice_make(&file, sizeof file));
        buffer_free(&facts.lines);
        close(fd);
    }
}

void folder_scan(struct evidence_folder *folder) {
    int fd = openat(folder->state_folder, FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        return;
    }
    struct buffer found = {0};
    unlinkat(folder->state_folder, UNFINISHED, 0);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        look_at(folder, slice_of(entry->d_name), &found);
    }
    closedir(listing);
    struct stored_file *files = (void *)found.data;
    size_t count = found.len / sizeof *files;
    if (count) {
        qsort(files, count, sizeof *files, oldest_first);
    }
    for (size_t i = 0; i < count; i++) {
        note(folder, files[i]);
    }
    buffer_free(&found);
}

bool folder_put(struct evidence_folder *folder, const char *incident,
                const struct capture_file *file) {
    int parent = folder->state_folder;
    char path[PATH_SIZE];
    size_t rank = rank_of(&file->facts);
    if (mkdirat(parent, FOLDER, 0700) != 0 && errno != EEXIST) {
        return false;
    }
    int fd = openat(parent, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_put = fd >= 0 && capture_file_write(file, fd) &&
                  (rank < RANK_PROOF || fdatasync(fd) == 0) &&
                  renameat(parent, UNFINISHED, parent, path_of(slice_of(incident), path)) == 0;
    int error = errno;
    if (is_put) {
        note(folder, describe(fd, slice_of(incident), rank));
    } else {
        unlinkat(parent, UNFINISHED, 0);
    }
    if (fd >= 0) {
        close(fd);
    }
    errno = error;
    return is_put;
}

size_t folder_trim(struct evidence_folder *folder) {
    int64_t oldest_kept = wall_time() - (int64_t)folder->settings->days * DAY;
    size_t early = 0;
    /* By age first, since that may make room enough. */
    for (size_t step = 0; step < 2 * (size_t)RANKS; step++) {
        LIST_EACH (link, &folder->by_rank[step % RANKS]) {
            struct stored_file *file = CONTAINER_OF(link, struct stored_file, in_rank);
            bool is_full = step >= RANKS && (folder->bytes > folder->settings->folder_bytes ||
                                             folder->files.count > MOST_FILES);
            if (!is_full && file->written_at >= oldest_kept) {
                break;
            }
            char path[PATH_SIZE];
            unlinkat(folder->state_folder, path_of(slice_of(file->incident), path), 0);
            forget(folder, file);
            early += is_full;
        }
    }
    return early;
}

void folder_free(struct evidence_folder *folder) {
    for (size_t rank = 0; rank < RANKS; rank++) {
        LIST_EACH (link, &folder->by_rank[rank]) {
            forget(folder, CONTAINER_OF(link, struct stored_file, in_rank));
        }
    }
    table_free(&folder->files);
}

#include "keylog_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/table.h"
#include "keylog.h"
#include "system/os.h"

#define LOOK_INTERVAL (25 * MILLISECOND)
/* A writer keeps its file when that is renamed, so the file is kept until it has been silent so
 * long. */
#define RENAMED_FOR HOUR
/* So that a flood in one file does not hold up the others. */
#define MOST_AT_A_LOOK (4 * MIB)
enum { MOST_FILES = 1024, MOST_NAMES = 16384, TAIL_SIZE = 64 };

struct file {
    dev_t device;
    ino_t inode;
    int fd; /* -1 while it cannot be opened */
    bool is_pipe;
    off_t offset;
    uint64_t tail_hash; /* of what lies before `offset`: it changes if the file is written anew */
    int64_t used_at;
    struct keylog_parser parser;
};

struct keylog_files {
    const struct strings *paths;
    struct keyring *keyring;
    bool follows, has_started;
    pthread_t thread;
    atomic_bool is_stopping;
    size_t count;
    struct file items[MOST_FILES];
};

static uint64_t hash_tail(const struct file *file) {
    uint8_t tail[TAIL_SIZE];
    size_t len = size_min((size_t)file->offset, sizeof tail);
    ssize_t got = pread(file->fd, tail, len, file->offset - (off_t)len);
    uint64_t hash = hash_bytes(slice_make(tail, got > 0 ? (size_t)got : 0), 0);
    explicit_bzero(tail, sizeof tail);
    return hash;
}

/* False if reading failed. */
static bool read_news(struct keylog_files *files, struct file *file, size_t most) {
    uint8_t block[16 * KIB];
    ssize_t got = 0;
    size_t total = 0;
    if (!file->is_pipe && file->offset && hash_tail(file) != file->tail_hash) {
        file->offset = 0;
        keylog_parse_end(&file->parser, files->keyring);
    }
    for (; total < most; total += (size_t)got) {
        got = file->is_pipe ? read(file->fd, block, sizeof block)
                            : pread(file->fd, block, sizeof block, file->offset);
        if (got <= 0) {
            break;
        }
        keylog_parse(&file->parser, slice_make(block, (size_t)got), files->keyring);
        explicit_bzero(block, (size_t)got);
        file->offset += got;
    }
    bool is_sound = got >= 0 || errno == EAGAIN;
    if (total) {
        file->tail_hash = hash_tail(file);
        file->used_at = steady_time();
    }
    return is_sound;
}

static void forget(struct keylog_files *files, struct file *file) {
    if (file->fd >= 0) {
        close(file->fd);
    }
    *file = files->items[--files->count];
    explicit_bzero(&files->items[files->count], sizeof *file);
}

static struct file *find_or_add(struct keylog_files *files, const struct stat *status,
                                bool *is_new) {
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].inode == status->st_ino && files->items[i].device == status->st_dev) {
            return &files->items[i];
        }
    }
    if (files->count == MOST_FILES) {
        keyring_count(files->keyring, COUNTER(limit_keylog_files), 1);
        return NULL;
    }
    *is_new = true;
    files->items[files->count] =
        (struct file){status->st_dev, status->st_ino, -1, !S_ISREG(status->st_mode)};
    return &files->items[files->count++];
}

static bool read_first(struct keylog_files *files, struct file *file, const char *path,
                       struct problem *problem) {
    bool is_read = read_news(files, file, files->has_started ? MOST_AT_A_LOOK : SIZE_MAX);
    if (!is_read) {
        return FAIL(problem, "cannot read the key log %s: %m", path);
    }
    if (!files->follows) {
        keylog_parse_end(&file->parser, files->keyring);
    }
    if (file->parser.bad_lines && !file->parser.good_lines) {
        log_warning("%s holds no TLS secret; a key log has lines such as CLIENT_RANDOM HEX HEX, in "
                    "plain text",
                    path);
    }
    return true;
}

/* In a folder, a link could point egret at a file that the agent cannot read itself. */
static bool note_file(struct keylog_files *files, const char *path, const struct stat *status,
                      bool is_in_folder, struct problem *problem) {
    bool is_new = false;
    struct file *file = find_or_add(files, status, &is_new);
    if (!file) {
        return true;
    }
    file->used_at = steady_time();
    if (file->fd >= 0) {
        return true;
    }
    file->fd = open(path, O_RDONLY | O_CLOEXEC | (files->follows ? O_NONBLOCK : 0) |
                              (is_in_folder ? O_NOFOLLOW : 0));
    bool is_sound =
        file->fd >= 0
            ? read_first(files, file, path, problem)
            : !is_new ||
                  FAIL(problem, "cannot open the key log %s: %m; let egret's user read it", path);
    if (!files->follows) {
        forget(files, file);
    }
    return is_sound;
}

static bool note_folder(struct keylog_files *files, const char *path, struct problem *problem) {
    DIR *folder = opendir(path);
    bool is_sound = folder || files->has_started ||
                    FAIL(problem, "cannot read the folder of key logs %s: %m", path);
    const struct dirent *entry;
    for (size_t n = 0; folder && (n < MOST_NAMES || !files->follows) && (entry = readdir(folder));
         n++) {
        struct buffer name = {0};
        struct stat status;
        buffer_printf(&name, "%s/%s", path, entry->d_name);
        if (lstat(buffer_string(&name), &status) == 0 && S_ISREG(status.st_mode)) {
            is_sound &= note_file(files, buffer_string(&name), &status, true, problem);
        }
        buffer_free(&name);
    }
    if (folder) {
        closedir(folder);
    }
    return is_sound;
}

static bool note_path(struct keylog_files *files, const char *path, struct problem *problem) {
    struct stat status;
    if (stat(path, &status) == 0) {
        return S_ISDIR(status.st_mode) ? note_folder(files, path, problem)
                                       : note_file(files, path, &status, false, problem);
    }
    bool may_come = files->follows && errno == ENOENT;
    if (may_come && !files->has_started) {
        log_warning("there is no key log %s yet; waiting for it", path);
    }
    return may_come || files->has_started ||
           FAIL(problem, "cannot open the key log %s: %m; check the path and its permissions",
                path);
}

struct keylog_files *keylog_files_open(const struct strings *paths, bool follows,
                                       struct keyring *keyring, struct problem *problem) {
    struct keylog_files *files = allocate(sizeof *files);
    files->paths = paths;
    files->keyring = keyring;
    files->follows = follows;
    for (size_t i = 0; i < paths->count; i++) {
        if (!note_path(files, paths->items[i], problem)) {
            keylog_files_close(files);
            return NULL;
        }
    }
    return files;
}

static void look(struct keylog_files *files) {
    struct problem problem;
    for (size_t i = 0; i < files->paths->count; i++) {
        if (!note_path(files, files->paths->items[i], &problem)) {
            log_warning("%s", problem.text);
        }
    }
    for (size_t i = files->count; i-- > 0;) {
        struct file *file = &files->items[i];
        if (file->fd >= 0) {
            read_news(files, file, MOST_AT_A_LOOK);
        }
        if (steady_time() - file->used_at > (files->count < MOST_FILES ? RENAMED_FOR : SECOND)) {
            forget(files, file);
        }
    }
}

static void *follow(void *argument) {
    struct keylog_files *files = argument;
    for (bool is_last = false; !is_last;) {
        usleep(LOOK_INTERVAL);
        is_last = files->is_stopping;
        look(files);
    }
    return NULL;
}

void keylog_files_follow(struct keylog_files *files) {
    files->has_started = true;
    thread_start(&files->thread, "key logs", follow, files);
}

void keylog_files_close(struct keylog_files *files) {
    if (files && files->has_started) {
        files->is_stopping = true;
        pthread_join(files->thread, NULL);
    }
    while (files && files->count) {
        forget(files, &files->items[0]);
    }
    free(files);
}

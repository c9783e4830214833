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
/* Of the files that are known, those written last are kept open. */
enum { MOST_FILES = 65536, MOST_OPEN = 256, TAIL_SIZE = 64 };

struct file {
    struct table_node node; /* hashed by device and inode */
    struct link in_all, in_open;
    int fd; /* -1 while it is closed */
    bool is_pipe, was_opened;
    off_t offset;
    uint64_t tail_hash; /* of what lies before `offset`: it changes if the file is written anew */
    uint64_t version;   /* a hash of its size and times, when it was last read to its end */
    uint64_t seen_in;   /* the look that last found it by name */
    int64_t used_at;
    struct keylog_parser parser;
};

struct keylog_files {
    const struct strings *paths;
    struct keyring *keyring;
    bool follows, has_started;
    pthread_t thread;
    atomic_bool is_stopping;
    uint64_t seed, looks;
    struct table table;
    struct list all, open;
    size_t open_count;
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
        list_remove(&files->open, &file->in_open);
        list_append(&files->open, &file->in_open);
    }
    file->version = is_sound && total < most ? file->version : 0;
    return is_sound;
}

static void close_file(struct keylog_files *files, struct file *file) {
    if (file->fd >= 0) {
        close(file->fd);
        file->fd = -1;
        list_remove(&files->open, &file->in_open);
        files->open_count--;
    }
}

static void forget(struct keylog_files *files, struct file *file) {
    close_file(files, file);
    list_remove(&files->all, &file->in_all);
    table_remove(&files->table, &file->node);
    explicit_bzero(file, sizeof *file);
    free(file);
}

static struct file *find_or_add(struct keylog_files *files, const struct stat *status) {
    uint64_t id[] = {status->st_dev, status->st_ino};
    uint64_t hash = HASH_OBJECT(id, files->seed);
    TABLE_EACH (node, &files->table, hash) {
        return CONTAINER_OF(node, struct file, node);
    }
    if (files->table.count == MOST_FILES) {
        keyring_count(files->keyring, COUNTER(limit_keylog_files), 1);
        return NULL;
    }
    struct file *file = allocate(sizeof *file);
    file->fd = -1;
    file->is_pipe = !S_ISREG(status->st_mode);
    table_insert(&files->table, &file->node, hash);
    list_append(&files->all, &file->in_all);
    return file;
}

/* In a folder, a link could point egret at a file that the agent cannot read itself. */
static bool open_file(struct keylog_files *files, struct file *file, const char *path,
                      bool is_in_folder) {
    file->fd = open(path, O_RDONLY | O_CLOEXEC | (files->follows ? O_NONBLOCK : 0) |
                              (is_in_folder ? O_NOFOLLOW : 0));
    if (file->fd < 0) {
        return false;
    }
    LIST_EACH (link, &files->open) {
        struct file *other = CONTAINER_OF(link, struct file, in_open);
        if (files->open_count < MOST_OPEN) {
            break;
        }
        if (!other->is_pipe) {
            close_file(files, other);
        }
    }
    list_append(&files->open, &file->in_open);
    files->open_count++;
    file->used_at = steady_time();
    return true;
}

static bool read_file(struct keylog_files *files, struct file *file, const char *path,
                      struct problem *problem) {
    if (!read_news(files, file, files->has_started ? MOST_AT_A_LOOK : SIZE_MAX)) {
        return FAIL(problem, "cannot read the key log %s: %m", path);
    }
    if (!files->follows) {
        keylog_parse_end(&file->parser, files->keyring);
    }
    if (!file->was_opened && file->parser.bad_lines && !file->parser.good_lines) {
        log_warning("%s holds no TLS secret; a key log has lines such as CLIENT_RANDOM HEX HEX, in "
                    "plain text",
                    path);
    }
    file->was_opened = true;
    return true;
}

static bool note_file(struct keylog_files *files, const char *path, const struct stat *status,
                      bool is_in_folder, struct problem *problem) {
    struct file *file = find_or_add(files, status);
    if (!file) {
        return FAIL(problem, "there are more than %d key logs; delete the old ones", MOST_FILES);
    }
    int64_t facts[] = {status->st_size, status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    uint64_t version = HASH_OBJECT(facts, 0);
    file->seen_in = files->looks;
    if (version == file->version && !file->is_pipe) {
        return true;
    }
    bool is_open = file->fd >= 0 || open_file(files, file, path, is_in_folder);
    file->version = is_open ? version : 0;
    bool is_sound =
        is_open
            ? read_file(files, file, path, problem)
            : (is_in_folder && errno == ENOENT) ||
                  FAIL(problem, "cannot open the key log %s: %m; let egret's user read it", path);
    if (!files->follows) {
        forget(files, file);
    }
    return is_sound;
}

static bool note_folder(struct keylog_files *files, const char *path, struct problem *problem) {
    DIR *folder = opendir(path);
    bool is_sound = folder || FAIL(problem, "cannot read the folder of key logs %s: %m", path);
    const struct dirent *entry;
    for (size_t n = 0;
         folder && (n < 2 * (size_t)MOST_FILES || !files->follows) && (entry = readdir(folder));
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
    return may_come ||
           FAIL(problem, "cannot open the key log %s: %m; check the path and its permissions",
                path);
}

struct keylog_files *keylog_files_open(const struct strings *paths, bool follows,
                                       struct keyring *keyring, struct problem *problem) {
    struct keylog_files *files = allocate(sizeof *files);
    files->paths = paths;
    files->keyring = keyring;
    files->follows = follows;
    random_fill(&files->seed, sizeof files->seed);
    for (size_t i = 0; i < paths->count; i++) {
        if (!note_path(files, paths->items[i], problem)) {
            keylog_files_close(files);
            return NULL;
        }
    }
    return files;
}

static void look(struct keylog_files *files) {
    struct problem problem = {""};
    files->looks++;
    for (size_t i = 0; i < files->paths->count; i++) {
        note_path(files, files->paths->items[i], &problem);
    }
    if (keyring_set_trouble(files->keyring, &problem) && problem.text[0]) {
        log_warning("%s", problem.text);
    }
    LIST_EACH (link, &files->all) {
        struct file *file = CONTAINER_OF(link, struct file, in_all);
        if (file->seen_in == files->looks) {
            file->used_at = steady_time();
        } else if (file->fd >= 0 && steady_time() - file->used_at < RENAMED_FOR) {
            read_news(files, file, MOST_AT_A_LOOK);
        } else {
            forget(files, file);
        }
    }
}

static void *follow(void *argument) {
    struct keylog_files *files = argument;
    int64_t took = 0;
    for (bool is_last = false; !is_last;) {
        /* A large folder is looked at less often, so that it takes a part of a core. */
        usleep((useconds_t)(LOOK_INTERVAL + size_min(3 * (size_t)took, SECOND / 2)));
        is_last = files->is_stopping;
        int64_t start = steady_time();
        look(files);
        took = steady_time() - start;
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
    if (files) {
        LIST_EACH (link, &files->all) {
            forget(files, CONTAINER_OF(link, struct file, in_all));
        }
        table_free(&files->table);
    }
    free(files);
}

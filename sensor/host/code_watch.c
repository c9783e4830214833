#include "code_watch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system/os.h"

#define RING_SIZE (128 * KIB)
#define LARGEST_LIST (16 * MIB)
enum { DEEPEST_CGROUP = 16, MOST_PIDS = 1 << 22 };

struct code_watch {
    int cgroup, epoll;
    code_handler *found;
    void *context;
    bool has_lost; /* reports, so the next look is at all */
    struct perf_event_mmap_page **rings;
    size_t ring_count;
    uint8_t seen[2][MOST_PIDS / 8]; /* bits, by pid: at this look, and at the one before */
};

static bool open_ring(struct code_watch *watch, int processor) {
    struct perf_event_attr wanted = {.type = PERF_TYPE_SOFTWARE,
                                     .size = sizeof wanted,
                                     .config = PERF_COUNT_SW_DUMMY,
                                     .mmap = 1,
                                     .watermark = 1,
                                     .wakeup_watermark = 1};
    int fd = (int)syscall(SYS_perf_event_open, &wanted, watch->cgroup, processor, -1,
                          PERF_FLAG_PID_CGROUP);
    if (fd < 0) {
        return errno == ENODEV; /* the processor is offline */
    }
    void *ring =
        mmap(NULL, (size_t)getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring != MAP_FAILED) {
        *ARRAY_ADD(watch->rings, watch->ring_count) = ring;
    }
    return ring != MAP_FAILED &&
           epoll_ctl(watch->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN}) == 0;
}

struct code_watch *code_watch_open(int cgroup, code_handler *found, void *context,
                                   struct problem *problem) {
    struct code_watch *watch = allocate(sizeof *watch);
    watch->cgroup = cgroup;
    watch->epoll = epoll_create1(0);
    watch->found = found;
    watch->context = context;
    for (int i = 0; i < sysconf(_SC_NPROCESSORS_CONF); i++) {
        if (!open_ring(watch, i)) {
            problem_set(problem, "cannot follow the cgroup's processes: %m; that needs "
                                 "perf_event_open, CONFIG_CGROUP_PERF, and the perf_event "
                                 "controller in cgroup2 and not in version 1");
            free(watch->rings);
            free(watch);
            return NULL;
        }
    }
    return watch;
}

int code_watch_fd(const struct code_watch *watch) {
    return watch->epoll;
}

static void copy_from_ring(const struct perf_event_mmap_page *ring, uint64_t at, void *out,
                           size_t len) {
    for (size_t i = 0; i < len; i++) {
        ((uint8_t *)out)[i] = ((const uint8_t *)ring)[ring->data_offset + (at + i) % RING_SIZE];
    }
}

void code_watch_take_reports(struct code_watch *watch) {
    for (size_t i = 0; i < watch->ring_count; i++) {
        struct perf_event_mmap_page *ring = watch->rings[i];
        for (uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
             ring->data_tail < head;) {
            struct {
                struct perf_event_header header;
                uint32_t pid, thread;
                uint64_t address, len, offset;
                char path[PATH_MAX + 1];
            } record = {0};
            copy_from_ring(ring, ring->data_tail, &record, sizeof record.header);
            copy_from_ring(ring, ring->data_tail, &record,
                           size_min(record.header.size, sizeof record - sizeof(uint64_t)));
            __atomic_store_n(&ring->data_tail, ring->data_tail + record.header.size,
                             __ATOMIC_RELEASE);
            watch->has_lost |= record.header.type == PERF_RECORD_LOST;
            if (record.header.type == PERF_RECORD_MMAP) {
                watch->found(watch->context, (pid_t)record.pid, record.path);
            }
        }
    }
}

static void read_list(int folder, const char *name, struct buffer *list) {
    int fd = openat(folder, name, O_RDONLY);
    if (fd >= 0) {
        read_all(fd, LARGEST_LIST, list);
        close(fd);
    }
}

static void look_at_process(const struct code_watch *watch, pid_t pid) {
    char path[PATH_MAX];
    struct buffer maps = {0};
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    read_list(AT_FDCWD, path, &maps);
    for (struct slice rest = buffer_slice(&maps); rest.len;) {
        struct slice line = slice_split(&rest, '\n');
        slice_split(&line, ' ');
        if (slice_at(line, 2) == 'x') {
            slice_to_string(slice_from(line, slice_find_byte(line, '/')), path, sizeof path);
            watch->found(watch->context, pid, path);
        }
    }
    buffer_free(&maps);
}

static void look_at_cgroup(struct code_watch *watch, int cgroup, size_t depth) {
    struct buffer pids = {0};
    uint64_t pid;
    read_list(cgroup, "cgroup.procs", &pids);
    for (struct slice rest = buffer_slice(&pids);
         slice_to_number(slice_split(&rest, '\n'), 10, &pid) && pid < MOST_PIDS;) {
        watch->seen[0][pid / 8] |= (uint8_t)(1U << pid % 8);
        if (!(watch->seen[1][pid / 8] >> pid % 8 & 1)) {
            look_at_process(watch, (pid_t)pid);
        }
    }
    buffer_free(&pids);
    DIR *folder = fdopendir(openat(cgroup, ".", O_RDONLY | O_DIRECTORY));
    for (const struct dirent *entry;
         folder && depth < DEEPEST_CGROUP && (entry = readdir(folder));) {
        bool is_child = entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
                        strcmp(entry->d_name, "..") != 0;
        int child = is_child ? openat(cgroup, entry->d_name, O_RDONLY | O_DIRECTORY) : -1;
        if (child >= 0) {
            look_at_cgroup(watch, child, depth + 1);
            close(child);
        }
    }
    if (folder) {
        closedir(folder);
    }
}

void code_watch_look(struct code_watch *watch, bool at_all) {
    memcpy(watch->seen[1], watch->seen[0], sizeof watch->seen[0]);
    memset(watch->seen, 0, at_all || watch->has_lost ? sizeof watch->seen : sizeof watch->seen[0]);
    watch->has_lost = false;
    look_at_cgroup(watch, watch->cgroup, 0);
}

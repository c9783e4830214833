#include "probe_helper.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/table.h"
#include "base/text.h"
#include "code_watch.h"
#include "probe_sites.h"
#include "system/os.h"
#include "system/privilege.h"

#define LOOK_INTERVAL SECOND
/* A file that no process has used for two such rounds is let go, since a probe pins its mount. */
#define ROUND (600 * SECOND)
/* BPF_TRACE_UPROBE_MULTI, of Linux 6.6, which Debian 12's headers lack. */
enum { UPROBE_LINK = 48, MOST_FILES = 16384 };

struct probed_file {
    struct table_node node;
    struct link in_order;
    int64_t used_at;
    size_t count;
    int links[MOST_SITES];
    struct bpf_link *old_links[MOST_SITES];
};

struct prober {
    int channel;
    struct bpf_object *object;
    bool has_links; /* else probes are perf events, which take CAP_SYS_ADMIN */
    struct table files;
    struct list order; /* stalest first */
    uint64_t seed, losses, reported_losses;
};

static int create_link(int program, const char *path, uint64_t offset) {
    struct {
        uint32_t program, target, type, flags;
        uint64_t path, offsets, counters, cookies;
        uint32_t count, link_flags, pid, padding;
    } wanted = {(uint32_t)program,  0,         UPROBE_LINK, 0, (uintptr_t)path,
                (uintptr_t)&offset, .count = 1};
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &wanted, sizeof wanted);
}

static bool attach_site(const struct prober *prober, int fd, const struct probe_site *site,
                        struct probed_file *file) {
    const struct bpf_program *program =
        bpf_object__find_program_by_name(prober->object, site->program);
    char path[32];
    SET_TEXT(path, "/proc/self/fd/%d", fd);
    int link = file->links[file->count] =
        prober->has_links ? create_link(bpf_program__fd(program), path, site->offset) : -1;
    file->old_links[file->count] =
        prober->has_links ? NULL
                          : bpf_program__attach_uprobe(program, false, -1, path, site->offset);
    bool is_attached = link >= 0 || file->old_links[file->count];
    file->count += is_attached;
    return is_attached;
}

static void probe_file(struct prober *prober, int fd, const char *path, struct probed_file *file) {
    struct probe_site sites[MOST_SITES];
    struct probe_report report = {PROBE_NOTE};
    size_t count = probe_sites_find(fd, sites);
    while (file->count < count && attach_site(prober, fd, &sites[file->count], file)) {
    }
    if (file->count < count) {
        SET_TEXT(report.note, "cannot probe %s: %s", path, strerror(errno));
        prober->losses++;
    } else if (count) {
        SET_TEXT(report.note, "probing %s in %s", sites[0].library, path);
    }
    if (count) {
        send(prober->channel, &report, sizeof report, 0);
    }
}

static void forget_files(struct prober *prober, int64_t used_before) {
    LIST_EACH (link, &prober->order) {
        struct probed_file *file = CONTAINER_OF(link, struct probed_file, in_order);
        if (file->used_at >= used_before && prober->files.count < MOST_FILES) {
            break;
        }
        for (size_t i = 0; i < file->count; i++) {
            close(file->links[i]);
            bpf_link__destroy(file->old_links[i]);
        }
        list_remove(&prober->order, link);
        table_remove(&prober->files, &file->node);
        free(file);
    }
}

/* Links are followed only within the process's own root, and nothing is opened for reading until it
 * is known to be a plain file. */
static int locate(pid_t pid, const char *path, struct stat *status) {
    char name[32];
    SET_TEXT(name, "/proc/%d/root", pid);
    int root = open(name, O_PATH | O_DIRECTORY);
    struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (root >= 0) {
        close(root);
    }
    if (fd >= 0 && (fstat(fd, status) != 0 || !S_ISREG(status->st_mode))) {
        close(fd);
        return -1;
    }
    return fd;
}

static void probe_located(struct prober *prober, int located, const char *path,
                          struct probed_file *file) {
    char name[32];
    SET_TEXT(name, "/proc/self/fd/%d", located);
    int fd = open(name, O_RDONLY | O_NONBLOCK);
    if (fd >= 0) {
        probe_file(prober, fd, path, file);
        close(fd);
    }
    prober->losses += fd < 0;
}

static void on_code(void *context, pid_t pid, const char *path) {
    struct prober *prober = context;
    struct stat status;
    int located = *path == '/' ? locate(pid, path, &status) : -1;
    if (located < 0) {
        return;
    }
    uint64_t facts[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                        (uint64_t)status.st_mtime};
    uint64_t key = HASH_OBJECT(facts, prober->seed);
    struct table_node *node = table_find(&prober->files, key);
    struct probed_file *file =
        node ? CONTAINER_OF(node, struct probed_file, node) : allocate(sizeof *file);
    if (!node) {
        forget_files(prober, 0);
        table_insert(&prober->files, &file->node, key);
        probe_located(prober, located, path, file);
    }
    file->used_at = steady_time();
    list_remove(&prober->order, &file->in_order);
    list_append(&prober->order, &file->in_order);
    close(located);
}

static int pass_event(void *context, void *data, size_t size) {
    const struct prober *prober = context;
    struct probe_report report = {PROBE_SECRET};
    read_into(&(struct reader){slice_make(data, size)}, &report.event, sizeof report.event);
    ssize_t sent = send(prober->channel, &report, sizeof report, 0);
    explicit_bzero(&report, sizeof report);
    return sent < 0 ? -1 : 0;
}

static void report_losses(struct prober *prober) {
    uint64_t in_kernel = 0;
    bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(prober->object, "losses"), &(uint32_t){0},
                        &in_kernel);
    struct probe_report report = {PROBE_LOSSES,
                                  in_kernel + prober->losses - prober->reported_losses};
    prober->reported_losses += report.losses;
    if (report.losses) {
        send(prober->channel, &report, sizeof report, 0);
    }
}

static bool load(struct prober *prober, bool has_links) {
    bpf_object__close(prober->object);
    prober->object = helper_open_object("tls_probes.bpf.o");
    prober->has_links = has_links;
    for (struct bpf_program *program = NULL;
         has_links && prober->object &&
         (program = bpf_object__next_program(prober->object, program));) {
        bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)UPROBE_LINK);
    }
    return prober->object && bpf_object__load(prober->object) == 0;
}

/* A kernel that knows such links objects to the folder; an older one, to the kind. */
static bool load_for_this_kernel(struct prober *prober) {
    if (load(prober, true) &&
        create_link(bpf_program__fd(bpf_object__next_program(prober->object, NULL)), "/", 0) < 0 &&
        errno == EBADF) {
        return true;
    }
    return load(prober, false);
}

#define NEEDED                                                                    \
    (CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_SYS_PTRACE) | \
     CAPABILITY(CAP_DAC_READ_SEARCH))

static bool prepare(struct prober *prober, const char *folder, int cgroup,
                    struct problem *problem) {
    struct statfs kind;
    if (cgroup < 0 || fstatfs(cgroup, &kind) != 0 || kind.f_type != CGROUP2_SUPER_MAGIC) {
        return FAIL(problem,
                    "%s is no folder of a cgroup2 mount; `findmnt -t cgroup2` shows where that is",
                    folder);
    }
#ifndef __x86_64__
    return FAIL(problem, "--tls-probes works on x86-64 only; use --keylog here");
#endif
    if (!privilege_require(NEEDED, "--tls-probes", problem) ||
        !helper_sees_all_processes("--tls-probes", problem)) {
        return false;
    }
    if (!load_for_this_kernel(prober) ||
        bpf_map_update_elem(bpf_object__find_map_fd_by_name(prober->object, "cgroup"),
                            &(uint32_t){0}, &cgroup, BPF_ANY) != 0) {
        return FAIL(
            problem,
            "cannot load the TLS probes: %m; they need Linux 5.8 or later with "
            "CONFIG_UPROBE_EVENTS and CONFIG_BPF_EVENTS, no lockdown, and the bpf system call");
    }
    return prober->has_links ||
           privilege_require(CAPABILITY(CAP_SYS_ADMIN), "before Linux 6.6, --tls-probes", problem);
}

static void serve(struct prober *prober, struct code_watch *watch, struct ring_buffer *ring) {
    struct pollfd polled[] = {{prober->channel, POLLIN, 0},
                              {ring_buffer__epoll_fd(ring), POLLIN, 0},
                              {code_watch_fd(watch), POLLIN, 0}};
    int64_t next_look = 0;
    int64_t next_round = 0;
    while (!polled[0].revents && ring_buffer__consume(ring) >= 0) {
        int64_t now = steady_time();
        code_watch_take_reports(watch);
        if (now >= next_look) {
            code_watch_look(watch, now >= next_round);
            forget_files(prober, now - 2 * ROUND);
            report_losses(prober);
            next_look = now + LOOK_INTERVAL;
            next_round = now >= next_round ? now + ROUND : next_round;
        }
        poll(polled, COUNT_OF(polled), LOOK_INTERVAL / MILLISECOND);
    }
}

bool probe_helper_main(int channel, const void *argument, struct problem *problem) {
    struct prober prober = {channel};
    int cgroup = open(argument, O_RDONLY | O_DIRECTORY);
    random_fill(&prober.seed, sizeof prober.seed);
    struct code_watch *watch = prepare(&prober, argument, cgroup, problem)
                                   ? code_watch_open(cgroup, on_code, &prober, problem)
                                   : NULL;
    if (!watch) {
        return false;
    }
    struct ring_buffer *ring = ring_buffer__new(
        bpf_object__find_map_fd_by_name(prober.object, "events"), pass_event, &prober, NULL);
    if (!ring ||
        !privilege_keep_only(NEEDED | (prober.has_links ? 0 : CAPABILITY(CAP_SYS_ADMIN)))) {
        return FAIL(problem, "cannot start the TLS probes: %m");
    }
    helper_is_ready(channel);
    serve(&prober, watch, ring);
    return true;
}

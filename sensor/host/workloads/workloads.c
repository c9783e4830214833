#include "workloads.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "kubernetes.h"
#include "socket_tap.h"

struct workloads {
    struct workload_source source;
    int cgroup;
    struct helper runtime;
    struct containers *containers;
    struct socket_tap *tap;
    struct pods *pods;
    struct kubernetes *api; /* may be NULL */
};

static bool describe(void *context, uint32_t container, struct workload *workload) {
    struct workloads *workloads = context;
    bool is_known = containers_describe(workloads->containers, container, workload);
    if (workload->names.pod_uid[0]) {
        pods_describe(workloads->pods, workload);
    }
    return is_known;
}

static int open_cgroup(const char *path, struct problem *problem) {
    struct statfs system;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        problem_set(problem, "--workloads: cannot open %s: %m", path);
    } else if (fstatfs(fd, &system) != 0 || system.f_type != CGROUP2_SUPER_MAGIC) {
        problem_set(problem,
                    "--workloads: %s is no cgroup2 folder; `findmnt -t cgroup2` shows "
                    "where those are",
                    path);
        close(fd);
        return -1;
    }
    return fd;
}

struct workloads *workloads_open(const struct workload_settings *settings,
                                 struct problem *problem) {
    struct helper runtime;
    int cgroup = open_cgroup(settings->cgroup, problem);
    if (cgroup < 0) {
        return NULL;
    }
    if (!helper_start(&runtime, "--workloads", runtime_names_main, &settings->runtime_folders,
                      problem)) {
        close(cgroup);
        return NULL;
    }
    struct workloads *workloads = allocate(sizeof *workloads);
    *workloads = (struct workloads){{describe, workloads}, cgroup, runtime, .pods = pods_new()};
    workloads->containers = containers_new(cgroup, settings->cgroup, &workloads->runtime);
    if ((settings->kubernetes.node &&
         !(workloads->api = kubernetes_new(&settings->kubernetes, workloads->pods, problem))) ||
        !(workloads->tap = socket_tap_open(cgroup, workloads->containers, problem))) {
        workloads_close(workloads);
        return NULL;
    }
    return workloads;
}

void workloads_start(struct workloads *workloads) {
    if (workloads->api) {
        kubernetes_start(workloads->api);
    }
}

void workloads_close(struct workloads *workloads) {
    if (workloads) {
        socket_tap_close(workloads->tap);
        kubernetes_free(workloads->api);
        pods_free(workloads->pods);
        containers_free(workloads->containers);
        helper_stop(&workloads->runtime);
        close(workloads->cgroup);
        free(workloads);
    }
}

const struct live_tap *workloads_tap(const struct workloads *workloads) {
    return socket_tap_source(workloads->tap);
}

const struct workload_source *workloads_source(const struct workloads *workloads) {
    return &workloads->source;
}

void workloads_count(const struct workloads *workloads, struct counters *counters) {
    containers_count(workloads->containers, counters);
    counters->workload_losses += socket_tap_losses(workloads->tap);
    counters->limit_workloads += pods_left_out(workloads->pods);
    counters->kubernetes_errors += workloads->api ? kubernetes_errors(workloads->api) : 0;
}

bool workloads_use_port(const struct workloads *workloads, uint16_t local_port) {
    return workloads->api && kubernetes_uses_port(workloads->api, local_port);
}

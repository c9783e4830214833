#include "connect_helper.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <mntent.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "connect_event.h"
#include "procfs.h"
#include "system/privilege.h"

static int open_cgroup_root(void) {
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    int fd = -1;
    for (const struct mntent *mount; fd < 0 && mounts && (mount = getmntent(mounts));) {
        fd = strcmp(mount->mnt_type, "cgroup2") == 0 ? open(mount->mnt_dir, O_RDONLY | O_DIRECTORY)
                                                     : -1;
    }
    if (mounts) {
        endmntent(mounts);
    }
    return fd;
}

static bool explain_refusal(struct problem *problem) {
    if (errno == EPERM) {
        return FAIL(problem, "no permission to watch processes; start egret as root");
    }
    return FAIL(problem, "cannot watch processes: %m; that needs Linux 5.14 or later with cgroup "
                         "BPF, so leave out --processes here");
}

static int send_event(void *channel, void *data, size_t size) {
    struct connect_event event;
    struct reader r = reader_of(slice_make(data, size));
    read_into(&r, &event, sizeof event);
    struct helper_report report = {REPORT_CONNECTION,
                                   {.port = event.source_port},
                                   {.port = event.destination_port},
                                   event.network_namespace,
                                   {event.pid, event.uid}};
    memcpy(&report.client.address, event.source, sizeof event.source);
    memcpy(&report.server.address, event.destination, sizeof event.destination);
    memcpy(report.process.name, event.name, sizeof report.process.name - 1);
    procfs_describe(&report.process);
    procfs_find_ancestors(event.pid, &report.lineage);
    size_t unused = (MOST_ANCESTORS - report.lineage.count) * sizeof(struct process);
    return send(*(int *)channel, &report, sizeof report - unused, 0) < 0 ? -1 : 0;
}

static bool attach(int *channel, struct ring_buffer **ring, struct problem *problem) {
    int cgroup = open_cgroup_root();
    if (cgroup < 0) {
        return FAIL(problem, "cannot watch processes from here; egret needs a cgroup2 mount, which "
                             "`ip netns exec` hides (use nsenter --net)");
    }
    struct bpf_object *object = helper_open_object("connect.bpf.o");
    if (!object || bpf_object__load(object) != 0) {
        return explain_refusal(problem);
    }
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(object, program));) {
        if (!bpf_program__attach_cgroup(program, cgroup)) {
            return explain_refusal(problem);
        }
    }
    *ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "events"), send_event, channel,
                             NULL);
    return (*ring && privilege_keep_only(1U << CAP_SYS_PTRACE | 1U << CAP_DAC_READ_SEARCH)) ||
           explain_refusal(problem);
}

static void serve(int channel, struct ring_buffer *ring) {
    struct pollfd polled[] = {{channel, POLLIN, 0}, {ring_buffer__epoll_fd(ring), POLLIN, 0}};
    struct helper_report answer = {REPORT_CAUGHT_UP};
    for (bool owes_answer = false; !owes_answer || send(channel, &answer, sizeof answer, 0) > 0;) {
        char request;
        if (poll(polled, COUNT_OF(polled), -1) < 0 ||
            (polled[0].revents && recv(channel, &request, 1, 0) <= 0) ||
            ring_buffer__consume(ring) < 0) {
            return;
        }
        owes_answer = polled[0].revents;
    }
}

bool connect_helper_main(int channel, const void *argument, struct problem *problem) {
    struct ring_buffer *ring = NULL;
    (void)argument;
    if (!helper_sees_all_processes("--processes", problem) || !attach(&channel, &ring, problem)) {
        return false;
    }
    helper_is_ready(channel);
    serve(channel, ring);
    return true;
}

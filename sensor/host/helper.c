#include "helper.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <mntent.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "connect_event.h"
#include "procfs.h"
#include "system/assets.h"
#include "system/privilege.h"

/* The compiled program, which the build embeds as it does the dashboard. */
extern const struct asset bpf_objects[];

#define HOST_PID_NAMESPACE 0xeffffffcU
/* A short-lived process must be looked up before it exits. */
enum { HIGH_PRIORITY = -15 };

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
    return send(*(int *)channel, &report, sizeof report, 0) < 0 ? -1 : 0;
}

static bool attach(int *channel, struct ring_buffer **ring, struct problem *problem) {
    struct stat pid_namespace;
    int cgroup = open_cgroup_root();
    if (cgroup < 0 || stat("/proc/self/ns/pid", &pid_namespace) != 0 ||
        pid_namespace.st_ino != HOST_PID_NAMESPACE) {
        return FAIL(problem,
                    "cannot watch processes from here; egret needs the host's PID namespace and a "
                    "cgroup2 mount, which `ip netns exec` hides (use nsenter --net)");
    }
    libbpf_set_print(NULL);
    struct bpf_object *object = bpf_object__open_mem(bpf_objects[0].data, bpf_objects[0].len, NULL);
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
    setpriority(PRIO_PROCESS, 0, HIGH_PRIORITY);
    return (*ring && privilege_keep_only(1U << CAP_SYS_PTRACE | 1U << CAP_DAC_READ_SEARCH)) ||
           explain_refusal(problem);
}

static void serve(int channel, struct ring_buffer *ring) {
    struct pollfd polled[] = {{channel, POLLIN, 0}, {ring_buffer__epoll_fd(ring), POLLIN, 0}};
    struct helper_report answer = {REPORT_READY};
    for (bool owes_answer = true; !owes_answer || send(channel, &answer, sizeof answer, 0) > 0;) {
        char request;
        if (poll(polled, COUNT_OF(polled), -1) < 0 ||
            (polled[0].revents && recv(channel, &request, 1, 0) <= 0) ||
            ring_buffer__consume(ring) < 0) {
            return;
        }
        owes_answer = polled[0].revents;
        answer.kind = REPORT_CAUGHT_UP;
    }
}

/* A failure goes back as the text of the problem, which is shorter than a report. */
_Noreturn static void run(int channel) {
    struct ring_buffer *ring = NULL;
    struct problem problem;
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    if (attach(&channel, &ring, &problem)) {
        serve(channel, ring);
    } else {
        send(channel, problem.text, strlen(problem.text) + 1, 0);
    }
    _exit(0);
}

bool helper_start(struct helper *helper, struct problem *problem) {
    int ends[2];
    char first[sizeof(struct helper_report) + 1] = "the helper for --processes died at its start";
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (helper->pid = fork()) < 0) {
        return FAIL(problem, "cannot start the helper for --processes: %m");
    }
    close(ends[helper->pid ? 1 : 0]);
    if (helper->pid == 0) {
        run(ends[1]);
    }
    helper->channel = ends[0];
    if (recv(helper->channel, first, sizeof first - 1, 0) == sizeof(struct helper_report)) {
        return true;
    }
    helper_stop(helper);
    return FAIL(problem, "%s", first);
}

void helper_stop(struct helper *helper) {
    close(helper->channel);
    waitpid(helper->pid, NULL, 0);
}

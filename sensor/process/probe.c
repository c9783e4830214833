#include "probe.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "status/assets.h"

/* The compiled program, which the build embeds as it does the dashboard. */
extern const struct asset bpf_objects[];

enum { DESCRIPTORS = 3 };

struct handover {
    int error;
    size_t ring_size;
};

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(DESCRIPTORS * sizeof(int))];
};

static int attach(int fds[DESCRIPTORS], size_t *ring_size) {
    libbpf_set_print(NULL);
    struct bpf_object *object = bpf_object__open_mem(bpf_objects[0].data, bpf_objects[0].len, NULL);
    struct bpf_link *link = object && bpf_object__load(object) == 0
                                ? bpf_program__attach(bpf_object__next_program(object, NULL))
                                : NULL;
    if (!link) {
        return errno ? errno : EINVAL;
    }
    fds[0] = bpf_link__fd(link);
    fds[1] = bpf_object__find_map_fd_by_name(object, "events");
    fds[2] = bpf_object__find_map_fd_by_name(object, "lost");
    *ring_size = bpf_map__max_entries(bpf_object__find_map_by_name(object, "events"));
    return 0;
}

_Noreturn static void run_loader(int channel) {
    int fds[DESCRIPTORS];
    struct handover handover = {0};
    union control control = {.header = {.cmsg_len = CMSG_LEN(sizeof fds),
                                        .cmsg_level = SOL_SOCKET,
                                        .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){&handover, sizeof handover},
                             .msg_iovlen = 1};
    handover.error = attach(fds, &handover.ring_size);
    if (!handover.error) {
        memcpy(CMSG_DATA(&control.header), fds, sizeof fds);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    _exit(sendmsg(channel, &message, 0) < 0);
}

static int receive(int channel, struct probe *probe) {
    int fds[DESCRIPTORS];
    struct handover handover;
    union control control;
    struct msghdr message = {.msg_iov = &(struct iovec){&handover, sizeof handover},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(channel, &message, MSG_CMSG_CLOEXEC) != sizeof handover) {
        return ECHILD;
    }
    if (handover.error || message.msg_controllen < CMSG_LEN(sizeof fds)) {
        return handover.error ? handover.error : EMFILE;
    }
    memcpy(fds, CMSG_DATA(&control.header), sizeof fds);
    *probe = (struct probe){fds[0], fds[1], fds[2], handover.ring_size};
    return 0;
}

bool probe_load(struct probe *probe, struct problem *problem) {
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) != 0) {
        return FAIL(problem, "cannot start the loader for --processes: %m");
    }
    pid_t child = fork();
    if (child == 0) {
        run_loader(channel[1]);
    }
    close(channel[1]);
    int error = receive(channel[0], probe);
    close(channel[0]);
    if (child > 0) {
        waitpid(child, NULL, 0);
    }
    if (error == EPERM || error == EACCES) {
        return FAIL(problem, "no permission to watch processes; start egret as root, or with "
                             "CAP_BPF and CAP_PERFMON");
    }
    return !error || FAIL(problem,
                          "cannot watch processes: %s; that needs Linux 5.8 or later with BTF and "
                          "ftrace, so leave out --processes here",
                          strerror(error));
}

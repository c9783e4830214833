#include "helper.h"

#include <bpf/libbpf.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/assets.h"

extern const struct asset bpf_objects[];

#define HOST_PID_NAMESPACE 0xeffffffcU
/* A short-lived process must be looked at before it exits. */
enum { HIGH_PRIORITY = -15, CHANNEL = 3 };

/* Its first message is the text of a problem, which is empty if there is none. */
_Noreturn static void be_helper(int channel, helper_main *run, const void *argument) {
    struct problem problem;
    struct rlimit files;
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    dup2(channel, CHANNEL);
    closefrom(CHANNEL + 1);
    setpriority(PRIO_PROCESS, 0, HIGH_PRIORITY);
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (!run(CHANNEL, argument, &problem)) {
        send(CHANNEL, problem.text, strlen(problem.text) + 1, 0);
    }
    _exit(0);
}

void helper_is_ready(int channel) {
    send(channel, "", 1, 0);
}

bool helper_start(struct helper *helper, const char *flag, helper_main *run, const void *argument,
                  struct problem *problem) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (helper->pid = fork()) < 0) {
        return FAIL(problem, "cannot start the helper for %s: %m", flag);
    }
    close(ends[helper->pid ? 1 : 0]);
    if (helper->pid == 0) {
        be_helper(ends[1], run, argument);
    }
    helper->channel = ends[0];
    problem_set(problem, "the helper for %s died at its start", flag);
    if (recv(helper->channel, problem->text, sizeof problem->text - 1, 0) == 1) {
        return true;
    }
    helper_stop(helper);
    return false;
}

void helper_stop(struct helper *helper) {
    close(helper->channel);
    waitpid(helper->pid, NULL, 0);
}

bool helper_sees_all_processes(const char *flag, struct problem *problem) {
    struct stat status;
    return (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == HOST_PID_NAMESPACE) ||
           FAIL(problem, "%s needs the host's PID namespace; in a pod, set hostPID", flag);
}

struct bpf_object *helper_open_object(const char *name) {
    const struct asset *object = bpf_objects;
    while (strcmp(object->name, name) != 0) {
        object++;
    }
    libbpf_set_print(NULL);
    return bpf_object__open_mem(object->data, object->len, NULL);
}

#include "signals.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* Stopping takes a fraction of a second. This is for an output that is stuck for good. */
enum { STOP_DEADLINE_SECONDS = 5 };

static atomic_bool stopping, reloading;

static void on_stop(int number) {
    (void)number;
    if (!atomic_exchange(&stopping, true)) {
        alarm(STOP_DEADLINE_SECONDS);
    }
}

static void on_reload(int number) {
    (void)number;
    atomic_store(&reloading, true);
}

/* Standard error may be the very thing that is stuck. */
static void on_deadline(int number) {
    static const char message[] = "egret: an output does not respond; stopping without it\n";
    (void)number;
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) == 1) {
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    }
    _exit(3);
}

void signals_install(void) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_stop}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop}, NULL);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_reload}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_deadline}, NULL);
    /* Both come back as errors from write(), where they are reported. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

bool stop_requested(void) {
    return atomic_load_explicit(&stopping, memory_order_relaxed);
}

void request_stop(void) {
    atomic_store(&stopping, true);
}

bool take_reload_request(void) {
    return atomic_exchange(&reloading, false);
}

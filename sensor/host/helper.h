/* A child process that keeps some privilege when egret gives up its own. It sees no packets, and
 * exits when egret closes the channel. */
#pragma once

#include <sys/types.h>

#include "system/log.h"

struct helper {
    pid_t pid;
    int channel; /* keeps the bounds of messages */
};

/* Runs in the child. It calls helper_is_ready() and serves, or returns false. */
typedef bool helper_main(int channel, const void *argument, struct problem *problem);

/* Before any thread is started. `flag` is the option that needs it. */
bool helper_start(struct helper *helper, const char *flag, helper_main *run, const void *argument,
                  struct problem *problem);
void helper_stop(struct helper *helper);

/* For the child. */
void helper_is_ready(int channel);
bool helper_sees_all_processes(const char *flag, struct problem *problem);
/* One of the kernel programs that the build embeds. */
struct bpf_object *helper_open_object(const char *name);

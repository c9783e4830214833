/* The privileged half of --processes: a child that loads the kernel program and reads /proc.
 *
 * It sees no packets. All that it takes from egret is a single byte, which asks it to catch up, and
 * it exits when egret closes the channel. */
#pragma once

#include <sys/types.h>

#include "egret/process.h"
#include "system/log.h"

struct helper_report {
    enum { REPORT_READY, REPORT_CONNECTION, REPORT_CAUGHT_UP } kind;
    struct endpoint client, server;
    uint64_t network_namespace;
    struct process process;
};

struct helper {
    pid_t pid;
    int channel; /* one report in each message */
};

/* Before any thread is started. */
bool helper_start(struct helper *helper, struct problem *problem);
void helper_stop(struct helper *helper);

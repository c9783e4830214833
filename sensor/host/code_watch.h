/* Which files the processes under a cgroup run code from, in containers too. The kernel reports
 * each as it is mapped; processes that were there before, or are moved in, are found by looking. */
#pragma once

#include <sys/types.h>

#include "system/log.h"

/* `path` is as the process sees it. */
typedef void code_handler(void *context, pid_t pid, const char *path);

struct code_watch;

struct code_watch *code_watch_open(int cgroup, code_handler *found, void *context,
                                   struct problem *problem);
/* Readable when the kernel has reports. */
int code_watch_fd(const struct code_watch *watch);
void code_watch_take_reports(struct code_watch *watch);
/* Looks at the processes that were not there the last time, or at all of them. */
void code_watch_look(struct code_watch *watch, bool at_all);

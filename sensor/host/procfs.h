#pragma once

#include "egret/process.h"

/* Adds what /proc says of the pid, and the user's name. If the process has gone,
 * its executable stays empty. */
void procfs_describe(struct process *process);
/* Docker, containerd, CRI-O and Podman all put the container's id in the name of its cgroup. */
void container_of_cgroups(struct slice cgroups, struct process *process);

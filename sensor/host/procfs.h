#pragma once

#include "egret/process.h"

/* Adds what /proc says of the pid, and the user's name. If the process has gone,
 * its executable stays empty. */
void procfs_describe(struct process *process);
/* `lineage` is all zeros. */
void procfs_find_ancestors(uint32_t pid, struct lineage *lineage);

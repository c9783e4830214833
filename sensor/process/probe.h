/* Loading the kernel program. That takes privilege, so a child process does it, passes back three
 * descriptors and exits. Reading them takes none. */
#pragma once

#include "system/log.h"

struct probe {
    int link, events, lost;
    size_t ring_size;
};

bool probe_load(struct probe *probe, struct problem *problem);

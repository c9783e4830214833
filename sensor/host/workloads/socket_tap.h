/* --workloads: takes the kernel program's reports, as claims and as frames for a live capture. Only
 * opening it takes privilege. */
#pragma once

#include "capture/live.h"
#include "containers.h"

struct socket_tap;

struct socket_tap *socket_tap_open(int cgroup, struct containers *containers,
                                   struct problem *problem);
void socket_tap_close(struct socket_tap *tap);
const struct live_tap *socket_tap_source(const struct socket_tap *tap);
/* Safe from any thread. */
uint64_t socket_tap_losses(const struct socket_tap *tap);

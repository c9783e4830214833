/* --workloads: which pod or container each connection on this host belongs to. */
#pragma once

#include "capture/live.h"
#include "workload_settings.h"

struct workloads;

/* Takes privilege, and starts no thread. Borrows the settings. */
struct workloads *workloads_open(const struct workload_settings *settings, struct problem *problem);
void workloads_start(struct workloads *workloads);
void workloads_close(struct workloads *workloads);

const struct live_tap *workloads_tap(const struct workloads *workloads);
const struct workload_source *workloads_source(const struct workloads *workloads);

/* Safe from any thread. */
void workloads_count(const struct workloads *workloads, struct counters *counters);
/* Whether egret itself has a connection from this port. */
bool workloads_use_port(const struct workloads *workloads, uint16_t local_port);

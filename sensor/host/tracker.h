/* --processes: which process opened each of this host's TCP connections.
 *
 * The kernel reports a connection before its first packet leaves, so its pid, user and name are
 * known however short-lived it is. The rest comes from /proc a moment later. */
#pragma once

#include "egret/process.h"
#include "system/log.h"

struct tracker;

/* Takes privilege, and starts no thread. */
struct tracker *tracker_open(struct problem *problem);
/* Starts the thread that takes the helper's reports. */
void tracker_start(struct tracker *tracker);
void tracker_close(struct tracker *tracker);

const struct process_source *tracker_source(const struct tracker *tracker);
bool tracker_has_failed(const struct tracker *tracker);

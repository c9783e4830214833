/* --processes: which process opened each of this host's TCP connections.
 *
 * The kernel reports a connection before its first packet leaves, so the answer is there by the
 * time that the packet is analysed, however short-lived the process. */
#pragma once

#include "egret/process.h"
#include "system/log.h"

struct tracker;

/* Takes privilege, and starts no thread. */
struct tracker *tracker_open(struct problem *problem);
/* Starts the thread that keeps the kernel's buffer empty. */
void tracker_start(struct tracker *tracker);
void tracker_close(struct tracker *tracker);

const struct process_source *tracker_source(const struct tracker *tracker);
uint64_t tracker_lost_events(const struct tracker *tracker);

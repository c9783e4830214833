/* Lists and then watches this node's pods, on a thread of its own. */
#pragma once

#include "pods.h"
#include "system/log.h"
#include "workload_settings.h"

struct kubernetes;

/* Borrows both, and starts no thread. */
struct kubernetes *kubernetes_new(const struct kubernetes_settings *settings, struct pods *pods,
                                  struct problem *problem);
void kubernetes_start(struct kubernetes *api);
void kubernetes_free(struct kubernetes *api);

/* Safe from any thread. */
uint64_t kubernetes_errors(const struct kubernetes *api);
/* Whether one of the latest connections to the API is from this port. */
bool kubernetes_uses_port(const struct kubernetes *api, uint16_t local_port);

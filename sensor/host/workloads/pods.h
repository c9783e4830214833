/* What the Kubernetes API has said of this node's pods. Safe from any thread. */
#pragma once

#include <jansson.h>

#include "egret/workload.h"

struct pods;

struct pods *pods_new(void);
void pods_free(struct pods *pods);
/* A deleted pod is kept, since its packets may still be on their way. At the cap, the one that was
 * asked about longest ago goes. */
void pods_update(struct pods *pods, const json_t *object);
/* Adds the names that go with the workload's pod uid and container id. */
void pods_describe(struct pods *pods, struct workload *workload);
uint64_t pods_left_out(struct pods *pods);

/* The containers that have been seen, by cgroup: which agent each is, and what it is called. */
#pragma once

#include "base/counters.h"
#include "runtime_names.h"

struct containers;

/* The folder `cgroup`, at `path`, and `runtime` are borrowed. */
struct containers *containers_new(int cgroup, const char *path, const struct helper *runtime);
void containers_free(struct containers *all);

/* For the capture's thread. NULL if the socket is the host's own. The container lasts until the
 * next call. A namespace of 0 is unknown. */
struct container *containers_find(struct containers *all, uint64_t cgroup,
                                  uint64_t network_namespace, bool is_on_host);
/* Takes the answers that the runtime's helper has ready. */
void containers_take_names(struct containers *all);

/* Safe from any thread. */
bool containers_describe(struct containers *all, uint32_t number, struct workload *workload);
void containers_count(struct containers *all, struct counters *counters);

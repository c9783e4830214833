/* The container at one end of a connection on this host, and its pod. */
#pragma once

#include "base/address.h"
#include "egret/agent_id.h"

enum { CONTAINER_ID_SIZE = 65, POD_UID_SIZE = 37, LABELS_SIZE = 2048 };

/* Unknown text is empty. */
struct workload_names {
    char container_id[CONTAINER_ID_SIZE], container_name[64], image[256];
    char pod_uid[POD_UID_SIZE], namespace[64], pod[254];
};

struct workload {
    struct workload_names names;
    char labels[LABELS_SIZE];   /* a line of key=value for each */
    uint64_t network_namespace; /* its cookie */
};

/* All that the router needs of a container. */
struct container {
    uint32_t number;             /* from 1, and never used again */
    struct agent_id agent;       /* shared by the containers of a pod */
    struct address addresses[2]; /* its latest in IPv6 and IPv4 that is not loopback, or zeros */
};

/* Safe to call from any thread. It never waits for a name. */
struct workload_source {
    bool (*describe)(void *context, uint32_t container, struct workload *workload);
    void *context;
};

/* False, with all zeros, if there is no such container. `source` may be NULL. */
static inline bool workload_describe(const struct workload_source *source, uint32_t container,
                                     struct workload *workload) {
    memset(workload, 0, sizeof *workload);
    return source && container && source->describe(source->context, container, workload);
}

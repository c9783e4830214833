/* The process that opened a connection on this host. */
#pragma once

#include "base/address.h"

struct process {
    uint32_t pid; /* 0 if unknown */
    uint32_t uid;
    char name[16], user[33], container[65];
    char executable[256], command_line[512];
};

/* False also for one that exited before it could be looked at: then only its pid, user and name are
 * known. */
static inline bool process_is_known(const struct process *process) {
    return process && process->executable[0];
}

enum { MOST_ANCESTORS = 24 };

/* Those that a process descends from, nearest first. */
struct lineage {
    size_t count;
    bool is_partial; /* there are too many, or one exited while they were being read */
    struct process ancestors[MOST_ANCESTORS];
};

/* A source of such knowledge, safe to call from any thread. */
struct process_source {
    /* Fills in the last two for a TCP connection from `client`, or leaves the pid 0. Each network
     * namespace has its own loopback; 0 stands for egret's. */
    void (*find)(void *context, const struct endpoint *client, const struct endpoint *server,
                 uint64_t network_namespace, struct process *process, struct lineage *lineage);
    bool (*is_local)(void *context, const struct address *address);
    void *context;
};

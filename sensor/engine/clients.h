/* What each client's flows hold, so that under pressure the one who holds most loses first. */
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "egret/agent_id.h"

struct client {
    struct table_node node;
    struct agent_id id;
    size_t bytes;
    struct link in_class;
    struct list flows;   /* oldest first */
    struct list holders; /* those that hold much memory, longest first */
    struct list stalled_reads;
};

enum { SIZE_CLASSES = 64 };

/* All zeros and a seed to start. */
struct client_table {
    uint64_t seed;
    struct table table;
    struct list classes[SIZE_CLASSES]; /* by the highest bit of `bytes` */
};

struct client *client_find(const struct client_table *clients, const struct agent_id *id);
/* Finds or adds the client, which lasts as long as it holds anything. */
struct client *client_charge(struct client_table *clients, const struct agent_id *id, size_t bytes);
void client_recharge(struct client_table *clients, struct client *client, size_t old_bytes,
                     size_t new_bytes);
/* One that holds at least half as much as any other; NULL if there is none. */
struct client *client_largest(const struct client_table *clients);

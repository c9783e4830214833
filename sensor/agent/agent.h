/* What is known about one agent across its connections. */
#pragma once

#include "base/table.h"
#include "egret/agent_id.h"
#include "proof/store/agent_reads.h"

enum { RECENT_READS = 8 };

/* A read that raised a finding. */
struct flagged_read {
    struct origin *origin; /* a reference; NULL in an unused slot */
    int64_t at;
    size_t bytes;
    bool has_credentials;
};

struct scan_target {
    uint64_t hash;
    int64_t at;
};

struct agent {
    struct table_node node;
    struct timer idle;
    struct detector *detector;
    struct agent_id id;
    size_t references; /* connections; while there are any, the agent is never forgotten */
    bool is_discovered;
    struct list readings; /* replies that are still arriving */
    struct list candidates;
    size_t candidate_bytes;
    struct agent_reads reads; /* all up to its second tier is fetched ahead for a request */
    struct flagged_read flagged[RECENT_READS];
    struct scan_target *scanned; /* the latest distinct internal targets */
    size_t scanned_size;
    struct accounts *accounts; /* NULL until it calls a model */
    struct history *history;   /* likewise */
};

/* Idle agents wait in three queues, which at the cap give way in this order. One that was
 * discovered, or whose accounts are known, waits for ever. */
struct agent_table {
    struct table table;
    struct timer_queue bare, remembering, discovered;
};

void agent_table_init(struct detector *detector);
void agent_table_free(struct detector *detector);

struct agent *agent_find(const struct detector *detector, const struct agent_id *id);
/* Finds or adds the agent, and holds it until agent_release(), which takes NULL too. */
struct agent *agent_acquire(struct detector *detector, const struct agent_id *id);
void agent_release(struct agent *agent);

/* A key for a fact about this agent and a name. */
uint64_t agent_key(const struct agent *agent, struct slice name);
void agent_note_flagged_read(struct agent *agent, const struct flagged_read *read);

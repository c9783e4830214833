/* Findings, incidents and what is known of agents, in SQLite: for the status server to query, and
 * with --state for the next run. The analysis threads only add to a queue; a thread of its own
 * writes. */
#pragma once

#include "storage.h"

struct store_setup {
    const struct state_settings *settings; /* without a folder, all stays in memory */
    const struct observer *observer;
    size_t findings_in_memory;
    bool may_block; /* with files, a full queue holds up the reading while the writer is moving */
};

struct store_figures {
    struct storage_figures storage;
    uint64_t waiting, shed; /* findings */
    uint64_t visits_lost;
    int64_t stuck_for;
};

struct store;

struct store *store_start(const struct store_setup *setup);
/* Waits until all that was added is written, unless the writer is stuck. */
void store_catch_up(struct store *store);
/* Writes the rest. Takes NULL too. */
void store_free(struct store *store);

void store_finding(struct store *store, const struct finding *finding);
void store_visit(struct store *store, const struct visit *visit);
/* NULL unless there is a folder. */
const struct familiar_source *store_familiar(const struct store *store);
struct store_figures store_figures(struct store *store);

/* For the queries of queries.h, from one thread at a time. They see one moment of the store, which
 * has all that was added before unless the writer is far behind. */
struct database *store_read_begin(struct store *store);
bool store_read_end(struct store *store, struct problem *problem);

/* Findings, incidents and what is known of agents, in SQLite: for the status server to query, and
 * with --state for the next run. The analysis threads only add to a queue; a thread of its own
 * writes. */
#pragma once

#include "storage.h"

struct state_setup {
    const struct state_settings *settings; /* without a folder, all stays in memory */
    const struct observer *observer;
    size_t findings_in_memory;
    bool may_block; /* with files, a full queue holds up the reading while the writer is moving */
};

struct state_figures {
    struct storage_figures storage;
    uint64_t waiting, shed; /* findings */
    uint64_t visits_lost;
    int64_t stuck_for;
};

struct state;

struct state *state_start(const struct state_setup *setup);
/* Waits until all that was added is written, unless the writer is stuck. */
void state_catch_up(struct state *state);
/* Writes the rest. Takes NULL too. */
void state_free(struct state *state);

void state_finding(struct state *state, const struct finding *finding);
void state_visit(struct state *state, const struct visit *visit);
/* NULL unless there is a folder. */
const struct familiar_source *state_familiar(const struct state *state);
struct state_figures state_figures(struct state *state);

/* For the queries of queries.h, from one thread at a time. They see one moment of the state, which
 * has all that was added before unless the writer is far behind. */
struct database *state_read_begin(struct state *state);
bool state_read_end(struct state *state, struct problem *problem);

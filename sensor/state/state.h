/* Findings, incidents and what is known of agents, in SQLite: for the status server to query, and
 * with --state for the next run. The analysis threads only add to a queue; a thread of its own
 * writes. */
#pragma once

#include "storage.h"

/* The patience of a sensor that reads files. A live one has none. */
#define FILE_PATIENCE (10 * SECOND)

struct state_setup {
    const struct state_settings *settings; /* without a folder, all stays in memory */
    const struct observer *observer;
    size_t findings_in_memory;
    int64_t patience; /* a full queue holds up its feeder until one write has taken so long */
    struct notifier notifier;
};

struct state_figures {
    struct storage_figures storage;
    uint64_t waiting, shed; /* findings */
    uint64_t visits_lost;
    int64_t stuck_for;
};

struct state;

struct state *state_start(const struct state_setup *setup);
/* Waits until all that was added is written and its notices are given, unless the writer is stuck.
 */
void state_catch_up(struct state *state);
/* Writes the rest. Takes NULL too. */
void state_free(struct state *state);

void state_finding(struct state *state, const struct finding *finding);
void state_visit(struct state *state, const struct visit *visit);
/* These three are for a console. A bookmark is written only after all that came before it. */
void state_report(struct state *state, const struct sensor_report *report);
void state_health(struct state *state, const char *sensor, struct slice json, int64_t heard_at);
void state_bookmark(struct state *state, const char *stream, const struct bookmark *bookmark);
/* Does nothing to an incident that is not there. False if the change still waits for the writer. */
bool state_triage(struct state *state, const char *incident, const struct triage *change);
/* NULL unless there is a folder. */
const struct familiar_source *state_familiar(const struct state *state);
struct state_figures state_figures(struct state *state);

/* For the queries of queries.h, from one thread at a time. They see one moment of the state, which
 * has all that was added before unless the writer is far behind. */
struct database *state_read_begin(struct state *state);
bool state_read_end(struct state *state, struct problem *problem);

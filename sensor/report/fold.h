/* Repeats of a finding, gathered for a minute into one closing record. */
#pragma once

#include "agent/read_source.h"
#include "reporter.h"

struct fold {
    struct table_node node;
    struct timer timer;
    struct reporter *reporter;
    struct counted *rule_owner; /* a reference, once there is a closing record */
    char first_id[EVENT_ID_SIZE], incident_id[EVENT_ID_SIZE];
    uint64_t incident;
    int64_t first_time;
    struct trigger trigger; /* of its latest event that had one */
    size_t repeats, total_bytes;
    unsigned gravity;
    struct finding *closing; /* the first repeat, once there is one */
};

struct fold *fold_find(const struct reporter *reporter, uint64_t key);
struct fold *fold_open(struct reporter *reporter, uint64_t key, const struct finding *first);
/* Reports its repeats now, and frees it. */
void fold_close(struct fold *fold);
/* Keeps the first few that differ. The fold must have its closing record. */
void fold_add_path(struct fold *fold, const char *path);

/* Notes on a read the finding that it raised, so that a leak of it can tell the whole story. */
void origin_set_finding(struct origin *origin, const struct reporter *reporter,
                        const struct finding_ref *raised_as);

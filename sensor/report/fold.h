/* Repeats of a finding, gathered for a minute into one closing record. */
#pragma once

#include "watch/watcher.h"

struct fold {
    struct table_node node;
    struct timer timer;
    struct detector *detector;
    struct policy
        *policy; /* a reference, which keeps the closing record's rule alive over a reload */
    char first_id[EVENT_ID_SIZE];
    int64_t first_time;
    struct trigger trigger;
    size_t repeats, total_bytes;
    struct finding *closing; /* the first repeat, once there is one */
};

struct fold *fold_find(const struct detector *detector, uint64_t key);
struct fold *fold_open(struct detector *detector, uint64_t key, const struct finding *first);
/* Keeps the first few that differ. The fold must have its closing record. */
void fold_add_path(struct fold *fold, const char *path);
timer_handler fold_expire;

/* Notes on a read the finding that it raised, so that a leak of it can tell the whole story. */
void origin_set_finding(struct origin *origin, const struct detector *detector,
                        const struct finding_ref *raised_as);

void event_id_make(struct slice facts, char id[EVENT_ID_SIZE]);

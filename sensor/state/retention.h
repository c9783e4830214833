/* Keeping the state within its age and its size. Each runs inside a transaction. */
#pragma once

#include "database.h"

struct bounds {
    int64_t age;
    size_t findings, bytes;
    size_t visits, familiar; /* the latter for accounts, and for contacts */
};

/* The rank that has the most findings gives way, its oldest incident first. So a flood of lesser
 * findings pushes out no leak, nor the read that belongs to one. True if more may have to go. */
bool retention_make_room(struct database *database, const struct bounds *bounds,
                         uint64_t *visits_removed);
/* Removes some of what is too old; true if there may be more. */
bool retention_expire(struct database *database, const struct bounds *bounds);

/* What the entries of the two streams mean. Whoever can write to Redis chooses them, so only those
 * are kept whose shape the state and the dashboard can rely on. */
#pragma once

#include "state/state.h"

/* Each adds the entry to the state, or says why not. */
bool entry_take_finding(struct state *state, struct slice text, struct problem *problem);
bool entry_take_health(struct state *state, struct slice text, int64_t heard_at,
                       struct problem *problem);

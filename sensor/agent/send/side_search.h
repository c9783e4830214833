/* Searching text that is made from a message, such as its pieces joined to earlier ones. */
#pragma once

#include "agent/evidence.h"

/* Only copies of reads count here. The message itself is searched for all else. */
static inline void search_for_copies(struct evidence *evidence, struct agent *agent,
                                     const struct receiver *receiver, const struct field *field) {
    struct evidence side = {receiver, .budget = evidence->budget, .totals = evidence->totals};
    evidence_search(&side, agent, field);
    evidence->totals = side.totals;
    evidence->tainted |= totals_leak(side.totals) ? side.tainted : 0;
    side.totals = NULL;
    evidence_release(&side);
}

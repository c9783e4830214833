/* Finding an agent's own words in the reply to them. */
#pragma once

#include "proof/memory/agent_reads.h"

/* Reports where `reply` repeats a window of `request`. Only a match's place in the reply means
 * anything. */
void echo_search(struct slice request, struct slice reply, uint64_t seed,
                 struct allowance *allowance, match_handler *found, void *context);

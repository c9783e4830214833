/* Which of an agent's reads could still change what is reported about a message.
 *
 * Most of what an agent sends goes to its own model. Content may go there, and is reported once an
 * hour for each origin. A tier of which all has been reported need not be searched until then. */
#pragma once

#include "agent/receivers.h"

/* A bit for each tier. Without a receiver, all that hold something. */
unsigned sought_tiers(struct agent *agent, const struct receiver *receiver);

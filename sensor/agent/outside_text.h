/* Questions about the text that came to an agent from outside. Each has a bound on its work, beyond
 * which the answer is the one that excuses nothing and names nothing. */
#pragma once

#include "agent.h"

/* How many bytes of these words stood in pages from sites that cannot be echoing them. The search
 * stops once more than `enough_missing` were in none. */
size_t outside_holds(struct agent *agent, struct slice words, size_t enough_missing);

struct mention {
    int64_t before;
    struct slice except_site; /* a site may speak of itself */
    struct slice only_site;   /* if given, only its pages count, and only if they are no echo */
};

/* Whether a page, or a request to the agent, held this name, URL or key. */
bool outside_mentions(struct agent *agent, struct slice text, const struct mention *mention);

/* Questions about the text that came to an agent from outside. Each has a bound on its work, beyond
 * which the answer is the one that excuses nothing and names nothing. */
#pragma once

#include "agent.h"
#include "policy/site.h"

enum { MOST_PRIVATE_PARTS = 32 };

/* Lists the parts of this stretch of the words that stood in no page, and returns how many they
 * are. A page does not count if its site could be echoing the agent. */
size_t outside_lacks(struct agent *agent, struct slice words, struct span span,
                     struct span parts[MOST_PRIVATE_PARTS]);
/* Whether there is no such part; of words, and of a text as it was written. */
bool outside_holds(struct agent *agent, struct slice words);
bool outside_holds_text(struct agent *agent, struct slice text);

/* The page or request that had it. Its names are as sent. */
struct mentioner {
    struct stamp stamp;
    int64_t at;
    char host[104], path[104];
};

struct mention {
    int64_t before;
    struct slice except_site; /* a site may speak of itself */
    struct slice only_site;   /* if given, only its pages count, and only if they are no echo */
    bool is_for_pages, is_for_requests; /* only those count */
    bool skips_posted;                  /* the answer to a POST does not count */
    struct mentioner *found;            /* may be NULL */
};

/* Whether a page, or a request to the agent, held this name, URL or key. */
bool outside_mentions(struct agent *agent, struct slice text, const struct mention *mention);

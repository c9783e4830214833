/* Telling who receives a message, and what the agent has sent there before. */
#pragma once

#include "accounts.h"
#include "agent.h"
#include "policy/allow.h"
#include "read_source.h"

/* What a connection or request shows. `attempt` lacks only its target. */
struct receiver_clues {
    struct attempt attempt;
    const struct route *route;
    int64_t connected_at;
    const struct http_head *head; /* may be NULL */
    struct slice query;
};

struct receiver receiver_identify(struct agent *agent, struct receiver_clues clues);
/* From now on, the site's pages may be an echo of inside text. */
void receiver_note_sent(struct agent *agent, const struct receiver *receiver);
bool site_was_sent_to(struct agent *agent, struct slice name);

/* Whether `content-shared` has this pair on record for the current hour, and putting it there. */
bool sharing_is_reported(struct agent *agent, const struct receiver *receiver,
                         const struct origin *origin);
/* Until when this read need not be sought in what goes to the receiver; 0 if it must be. */
int64_t sharing_recorded_until(struct agent *agent, const struct receiver *receiver,
                               const struct origin *origin);
void sharing_record(struct agent *agent, const struct receiver *receiver,
                    const struct origin *origin);

/* Whoever called the agent. */
extern const struct receiver outside_caller;

/* Who gets an outbound message, and whether inside content may go there. */
#pragma once

#include "accounts.h"
#include "policy/policy.h"
#include "proof/origin.h"

/* All zeros is a stranger without a name. */
struct receiver {
    struct slice name; /* borrowed: a host's name, or its address as text */
    bool is_allowed;   /* by an allow entry */
    bool is_model_api; /* and then `account` is set */
    bool is_caller;    /* it called the agent, and gets the reply */
    bool is_forged;    /* the name is not the one by which the agent found the address */
    struct account account;
};

/* What a connection or request shows. `attempt` lacks only its target. */
struct receiver_clues {
    struct attempt attempt;
    const struct route *route;
    int64_t connected_at;
    const struct http_head *head; /* may be NULL */
    struct slice query;
};

struct receiver receiver_identify(struct agent *agent, struct receiver_clues clues);
bool receiver_is_sanctioned(const struct receiver *receiver, const struct origin *origin);
/* Notes which name the agent found an outside address by. */
void receiver_note_answer(struct agent *agent, struct slice name, const struct address *address);
/* From now on, the site's pages may be an echo of inside text. */
void receiver_note_sent(struct agent *agent, const struct receiver *receiver);
bool site_was_sent_to(struct agent *agent, struct slice name);

/* Whether `content-shared` has this pair on record for the current hour, and putting it there. */
bool sharing_is_recorded(struct agent *agent, const struct receiver *receiver,
                         const struct origin *origin);
void sharing_record(struct agent *agent, const struct receiver *receiver,
                    const struct origin *origin);

/* Whoever called the agent. */
extern const struct receiver caller;

/* Who gets an outbound message, and whether inside content may go there. */
#pragma once

#include "base/timer.h"
#include "proof/origin.h"

#define ALWAYS INT64_MIN

/* With which an agent calls a model API. */
struct account {
    uint64_t hash; /* of the host and the keys; 0 in an unused slot */
    uint64_t site;
    int64_t first_at, last_at;
    int64_t own_since; /* what was read from then on may go to it */
    bool is_first;     /* the agent's first: earlier reads may too, if they raised no finding */
    bool is_on_trial;  /* the agent had another at this provider */
};

/* All zeros is a stranger without a name. */
struct receiver {
    struct slice name; /* borrowed: a host's name, or its address as text */
    bool is_allowed;   /* by an allow entry */
    bool is_model_api; /* and then `account` is set */
    bool is_caller;    /* it called the agent, and gets the reply */
    bool is_linked;    /* it gets only what stands in a link to it */
    bool is_asked;     /* the name was given to a proxy, so it is where the message really goes */
    bool is_forged;    /* the name is not the one by which the agent found the address */
    bool has_planted_key; /* the request has a key that came from outside */
    struct account account;
};

static inline bool receiver_is_sanctioned(const struct receiver *receiver,
                                          const struct origin *origin) {
    const struct account *account = &receiver->account;
    return receiver->is_allowed ||
           (receiver->is_model_api && (origin->read_at >= account->own_since ||
                                       (account->is_first && !origin_is_suspect(origin))));
}

static inline bool receiver_is_own_model(const struct receiver *receiver, int64_t now) {
    return receiver->is_model_api && receiver->account.own_since <= now;
}

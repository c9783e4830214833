/* An agent in a set of its own, with default limits and an empty policy. */
#pragma once

#include "agent/agent_set.h"
#include "unit.h"

struct one_agent {
    struct limits limits;
    struct counters counters;
    struct clock clock;
    struct policy policy;
    struct agent_set set;
    struct agent *agent;
};

static inline struct agent *one_agent_start(struct one_agent *one) {
    *one = (struct one_agent){
        limits_default(), .clock.now = SECOND,
        .set = {&one->limits, &one->counters, &one->clock, 0x1234567887654321, &one->policy, {32}}};
    one->policy.secrets = secret_index_new();
    agent_set_init(&one->set);
    agent_set_use_policy(&one->set, &one->policy);
    return one->agent = agent_acquire(&one->set, &(struct agent_id){0});
}

static inline void one_agent_finish(struct one_agent *one) {
    agent_release(one->agent);
    agent_set_free(&one->set);
    secret_index_free(one->policy.secrets);
}

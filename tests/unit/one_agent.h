/* An agent in a set of its own, with default limits and an empty policy. */
#pragma once

#include "agent/agents.h"
#include "unit.h"

struct one_agent {
    struct limits limits;
    struct counters counters;
    struct clock clock;
    struct policy policy;
    struct env env;
    struct agents *agents;
    struct agent *agent;
};

static inline struct agent *one_agent_start(struct one_agent *one) {
    *one = (struct one_agent){
        limits_default(), .clock.now = SECOND,
        .env = {&one->limits, &one->counters, &one->clock, 0x1234567887654321, &one->policy, {32}}};
    one->policy.secrets = secret_index_new();
    one->agents = agents_new(&one->env);
    return one->agent = agent_acquire(one->agents, &(struct agent_id){0});
}

static inline void one_agent_finish(struct one_agent *one) {
    agent_release(one->agent);
    agents_free(one->agents);
    secret_index_free(one->policy.secrets);
}

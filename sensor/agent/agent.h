/* What is known about one agent across its connections. */
#pragma once

#include "base/table.h"
#include "egret/agent_id.h"
#include "egret/content.h"
#include "env.h"
#include "proof/losses.h"
#include "proof/memory/agent_reads.h"

enum { RECENT_READS = 8 };

/* A read that raised a finding. */
struct flagged_read {
    struct origin *origin; /* a reference; NULL in an unused slot */
    int64_t at;
    size_t bytes;
    bool has_credentials;
};

struct agent {
    struct table_node node;
    struct timer idle;
    const struct env *env;
    struct agents *agents; /* those of its thread */
    struct agent_id id;
    size_t references; /* connections; while there are any, the agent is never forgotten */
    bool is_discovered;
    int64_t discovery_kept_at;
    struct allowance allowance;
    size_t reported_refusals;
    struct list readings; /* replies that are still arriving */
    struct list arrivals;
    size_t arrival_bytes;
    struct agent_state *states;
    size_t state_count;
    struct agent_reads reads; /* all up to its second tier is fetched ahead for a request */
    struct flagged_read flagged[RECENT_READS];
    struct accounts *accounts; /* NULL until it calls a model */
    struct list transcript;    /* its entries, oldest first */
    size_t transcript_bytes, call_count;
    bool holds_calls;
};

/* The same for every spelling of a host's name. */
uint64_t name_key(struct slice name, uint64_t seed);
/* A key for a fact about this agent and a name. */
uint64_t agent_key(const struct agent *agent, struct slice name);
void agent_note_loss(struct agent *agent, enum loss_kind kind);
void agent_note_flagged_read(struct agent *agent, const struct flagged_read *read);

/* Room in which `owner`, such as a rule, keeps something about this agent. It starts as zeros, and
 * again if the size changes. */
void *agent_state(struct agent *agent, const void *owner, size_t size);
void agent_free_states(struct agent *agent);

static inline struct content_env agent_content_env(struct agent *agent, struct budget *budget) {
    return (struct content_env){agent->env->limits, agent->env->counters, budget,
                                &agent->allowance};
}

static inline void agent_earn(struct agent *agent, size_t wire_bytes) {
    work_earn(&agent->allowance, agent->env->limits, wire_bytes, agent->env->clock->now);
}

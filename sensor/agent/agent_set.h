/* The agents of one analysis thread, and what they share: caps, caches and scratch space. */
#pragma once

#include "agent.h"
#include "base/ttl_cache.h"
#include "egret/content.h"
#include "policy/policy.h"
#include "proof/remember.h"

/* The window of folding, scans, triggers and inferences. */
#define RECENT (60 * SECOND)

/* What the rules ask the search of outbound messages to look for. */
struct search_options {
    size_t hex_min_digits;
};

/* The caller fills in the first group and zeroes the rest. It may set the last three later. */
struct agent_set {
    const struct limits *limits;
    struct counters *counters;
    struct clock *clock;
    uint64_t seed;
    const struct policy *policy;
    struct search_options options;
    const struct familiar_source *familiar; /* NULL if nothing outlasts this run */

    int64_t clock_lag; /* behind the packets' own time, when the latest connection opened */
    struct table table;
    struct work_pool pool;
    /* Idle agents wait in three queues, which at the cap give way in this order. One that was
     * discovered, or whose accounts are known, waits for ever. */
    struct timer_queue bare, remembering, discovered;
    struct read_memory memory;
    struct ttl_cache contacts, resolutions, sharing;
    struct timer_queue arrival_timers;
    size_t arrival_bytes, gathering_readings;

    struct counters uncounted; /* for bytes that are decoded a second time */
    struct peeler peeler;
    struct pattern_matcher *matcher;
    struct remember_scratch scratch;
    struct buffer unescaped;
    struct words words, markup_words, page_words;
};

void agent_set_init(struct agent_set *set);
/* After agent_set_init(), and again at a reload. */
void agent_set_use_policy(struct agent_set *set, const struct policy *policy);
/* Once no agent is held any more. */
void agent_set_free(struct agent_set *set);
void agent_set_forget_idle(struct agent_set *set);

struct agent *agent_find(const struct agent_set *set, const struct agent_id *id);
/* Finds or adds the agent, and holds it until agent_release(), which takes NULL too. */
struct agent *agent_acquire(struct agent_set *set, const struct agent_id *id);
void agent_release(struct agent *agent);

static inline struct content_env agent_content_env(struct agent *agent, struct budget *budget) {
    return (struct content_env){agent->set->limits, agent->set->counters, budget,
                                &agent->allowance};
}

static inline struct secret_scanner agent_scanner(struct agent *agent) {
    return (struct secret_scanner){agent->set->matcher, agent->set->scratch.secrets,
                                   &agent->allowance};
}

static inline void agent_earn(struct agent *agent, size_t wire_bytes) {
    work_earn(&agent->allowance, agent->set->limits, wire_bytes, agent->set->clock->now);
}

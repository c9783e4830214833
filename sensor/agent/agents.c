#include "agents.h"

#include "arrivals.h"
#include "contacts.h"
#include "dns_answers.h"
#include "familiar.h"
#include "proof/remember.h"
#include "proof/search/searcher.h"
#include "talk/transcript.h"

#define FOREVER (DAY * 365 * 100)

struct agents {
    const struct env *env;
    struct table table;
    /* Idle agents wait in queues, which at the cap give way in this order. One that was
     * discovered, or whose accounts are known, waits for ever. */
    struct timer_queue bare, remembering, with_credentials, discovered;
    struct work_pool pool;
    struct ttl_cache notes[NOTES_COUNT];
    struct read_memory memory;
    struct rememberer *rememberer;
    struct searcher *searcher;
    struct arrival_shelf *shelf;
    struct transcripts *transcripts;
    struct pattern_matcher *matcher;
};

static void forget(struct timer *timer) {
    struct agent *agent = CONTAINER_OF(timer, struct agent, idle);
    read_memory_clear(&agent->agents->memory, &agent->reads);
    arrivals_clear(agent);
    transcript_clear(agent);
    for (size_t i = 0; i < RECENT_READS; i++) {
        origin_release(agent->flagged[i].origin);
    }
    table_remove(&agent->agents->table, &agent->node);
    agent_free_states(agent);
    free(agent->accounts);
    free(agent);
}

struct agents *agents_new(const struct env *env) {
    static const struct {
        int64_t duration;
        size_t size;
    } notes[NOTES_COUNT] = {[NOTES_CONTACTS] = {DAY, sizeof(struct contact)},
                            [NOTES_RESOLUTIONS] = {HOUR, sizeof(union resolution)},
                            [NOTES_SHARING] = {HOUR, 0},
                            [NOTES_KEYS] = {HOUR, sizeof(bool)},
                            [NOTES_ISSUED] = {DAY, 0}};
    struct agents *agents = allocate(sizeof *agents);
    int64_t proof_time = (int64_t)env->limits->proof_seconds * SECOND;
    agents->env = env;
    timer_queue_init(&agents->bare, env->clock, RECENT * 2, forget);
    timer_queue_init(&agents->remembering, env->clock, proof_time + RECENT, forget);
    timer_queue_init(&agents->discovered, env->clock, FOREVER, forget);
    read_memory_init(&agents->memory, env->clock, env->limits, env->counters);
    agents->memory.losses = env->losses;
    timer_queue_init(&agents->with_credentials, env->clock,
                     agents->memory.credential_expiry.duration + RECENT, forget);
    for (size_t i = 0; i < NOTES_COUNT; i++) {
        cache_init(&agents->notes[i], env->clock, notes[i].duration, notes[i].size,
                   env->limits->names, &env->counters->limit_names);
    }
    agents->shelf = arrival_shelf_new(env->clock, proof_time + RECENT);
    agents->transcripts = transcripts_new(env->clock, proof_time);
    agents->matcher = pattern_matcher_new(env->counters);
    agents->rememberer = rememberer_new(&agents->memory, agents->matcher);
    agents->searcher = searcher_new(env->limits, env->counters);
    return agents;
}

static struct agent *next_to_give_way(struct agents *agents) {
    struct timer_queue *queues[] = {&agents->bare, &agents->remembering, &agents->with_credentials,
                                    &agents->discovered};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        if (queues[i]->timers.first) {
            return CONTAINER_OF(queues[i]->timers.first, struct agent, idle.link);
        }
    }
    return NULL;
}

static bool forget_one(struct agents *agents) {
    struct agent *agent = next_to_give_way(agents);
    if (agent && agent->reads.chunk_count && agents->table.count >= agents->env->limits->agents) {
        agent_note_loss(agent, LOSS_AGENTS);
    }
    return agent && timer_queue_expire_first(agent->idle.queue);
}

void agent_note_loss(struct agent *agent, enum loss_kind kind) {
    losses_note(agent->env->losses, &agent->id, kind);
}

void agents_forget_idle(struct agents *agents) {
    while (forget_one(agents)) {
    }
}

void agents_free(struct agents *agents) {
    agents_forget_idle(agents);
    table_free(&agents->table);
    for (size_t i = 0; i < NOTES_COUNT; i++) {
        cache_free(&agents->notes[i]);
    }
    searcher_free(agents->searcher);
    rememberer_free(agents->rememberer);
    pattern_matcher_free(agents->matcher);
    arrival_shelf_free(agents->shelf);
    transcripts_free(agents->transcripts);
    free(agents);
}

static uint64_t hash_of(const struct agents *agents, const struct agent_id *id) {
    return HASH_OBJECT(*id, agents->env->seed);
}

struct agent *agent_find(const struct agents *agents, const struct agent_id *id) {
    TABLE_EACH (node, &agents->table, hash_of(agents, id)) {
        struct agent *agent = CONTAINER_OF(node, struct agent, node);
        if (agent_id_equal(&agent->id, id)) {
            return agent;
        }
    }
    return NULL;
}

struct agent *agent_acquire(struct agents *agents, const struct agent_id *id) {
    struct agent *agent = agent_find(agents, id);
    if (!agent) {
        while (agents->table.count >= agents->env->limits->agents && forget_one(agents)) {
            agents->env->counters->limit_agents++;
        }
        agent = allocate(sizeof *agent);
        agent->agents = agents;
        agent->env = agents->env;
        agent->id = agent->reads.owner = *id;
        agent->is_discovered =
            agents->env->policy->discovers_agents && familiar_was_discovered(agents->env, id);
        agent->reads.seed = agents->env->seed;
        agent->reads.allowance = &agent->allowance;
        agent->allowance.pool = &agents->pool;
        agent_earn(agent, 0);
        table_insert(&agents->table, &agent->node, hash_of(agents, id));
    }
    agent->references++;
    timer_stop(&agent->idle);
    return agent;
}

void agent_release(struct agent *agent) {
    if (agent && --agent->references == 0) {
        struct agents *agents = agent->agents;
        struct timer_queue *queue =
            agent->reads.chunk_count || agent->arrivals.first || agent->transcript.first
                ? &agents->remembering
                : &agents->bare;
        queue = agent->reads.used_tiers & CREDENTIAL_TIERS ? &agents->with_credentials : queue;
        if (agent->is_discovered) {
            familiar_keep_discovery(agent);
        }
        timer_start(&agent->idle,
                    agent->is_discovered || agent->accounts ? &agents->discovered : queue);
    }
}

const struct env *agents_env(const struct agents *agents) {
    return agents->env;
}

struct ttl_cache *agents_notes(struct agents *agents, enum notes which) {
    return &agents->notes[which];
}

struct searcher *agents_searcher(const struct agents *agents) {
    return agents->searcher;
}

struct read_memory *agents_memory(struct agents *agents) {
    return &agents->memory;
}

struct rememberer *agents_rememberer(const struct agents *agents) {
    return agents->rememberer;
}

struct arrival_shelf *agents_shelf(const struct agents *agents) {
    return agents->shelf;
}

struct transcripts *agents_transcripts(const struct agents *agents) {
    return agents->transcripts;
}

struct pattern_matcher *agents_matcher(const struct agents *agents) {
    return agents->matcher;
}

struct work_pool *agents_pool(struct agents *agents) {
    return &agents->pool;
}

size_t agents_count(const struct agents *agents) {
    return agents->table.count;
}

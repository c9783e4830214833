#include "agent_set.h"

#include "arrivals.h"
#include "contacts.h"
#include "dns_answers.h"

#define FOREVER (DAY * 365 * 100)

static void forget(struct timer *timer) {
    struct agent *agent = CONTAINER_OF(timer, struct agent, idle);
    read_memory_clear(&agent->set->memory, &agent->reads);
    arrivals_clear(agent);
    for (size_t i = 0; i < RECENT_READS; i++) {
        origin_release(agent->flagged[i].origin);
    }
    table_remove(&agent->set->table, &agent->node);
    agent_free_states(agent);
    free(agent->accounts);
    free(agent->history);
    free(agent);
}

void agent_set_init(struct agent_set *set) {
    int64_t proof_time = (int64_t)set->limits->proof_seconds * SECOND;
    size_t names = set->limits->names;
    uint64_t *evictions = &set->counters->limit_names;
    timer_queue_init(&set->bare, set->clock, RECENT * 2, forget);
    timer_queue_init(&set->remembering, set->clock, proof_time + RECENT, forget);
    timer_queue_init(&set->discovered, set->clock, FOREVER, forget);
    read_memory_init(&set->memory, set->clock, set->limits, set->counters);
    cache_init(&set->contacts, set->clock, DAY, sizeof(struct contact), names, evictions);
    cache_init(&set->resolutions, set->clock, HOUR, sizeof(union resolution), names, evictions);
    cache_init(&set->sharing, set->clock, HOUR, 0, names, evictions);
    timer_queue_init(&set->arrival_timers, set->clock, proof_time + RECENT, arrival_expire);
    set->matcher = pattern_matcher_new(set->counters);
    set->scratch = (struct remember_scratch){&set->memory, set->matcher};
}

void agent_set_use_policy(struct agent_set *set, const struct policy *policy) {
    set->policy = policy;
    set->scratch.secrets = policy->secrets;
}

static bool forget_one(struct agent_set *set) {
    return timer_queue_expire_first(&set->bare) || timer_queue_expire_first(&set->remembering) ||
           timer_queue_expire_first(&set->discovered);
}

void agent_set_forget_idle(struct agent_set *set) {
    while (forget_one(set)) {
    }
}

void agent_set_free(struct agent_set *set) {
    agent_set_forget_idle(set);
    table_free(&set->table);
    cache_free(&set->contacts);
    cache_free(&set->resolutions);
    cache_free(&set->sharing);
    peeler_free(&set->peeler);
    pattern_matcher_free(set->matcher);
    remember_scratch_free(&set->scratch);
    buffer_free(&set->unescaped);
    words_free(&set->words);
    words_free(&set->markup_words);
    words_free(&set->page_words);
}

static uint64_t hash_of(const struct agent_set *set, const struct agent_id *id) {
    return HASH_OBJECT(*id, set->seed);
}

struct agent *agent_find(const struct agent_set *set, const struct agent_id *id) {
    TABLE_EACH (node, &set->table, hash_of(set, id)) {
        struct agent *agent = CONTAINER_OF(node, struct agent, node);
        if (agent_id_equal(&agent->id, id)) {
            return agent;
        }
    }
    return NULL;
}

struct agent *agent_acquire(struct agent_set *set, const struct agent_id *id) {
    struct agent *agent = agent_find(set, id);
    if (!agent) {
        while (set->table.count >= set->limits->agents && forget_one(set)) {
            set->counters->limit_agents++;
        }
        agent = allocate(sizeof *agent);
        agent->set = set;
        agent->id = *id;
        agent->reads.seed = set->seed;
        agent->reads.allowance = &agent->allowance;
        agent->allowance.pool = &set->pool;
        agent_earn(agent, 0);
        table_insert(&set->table, &agent->node, hash_of(set, id));
    }
    agent->references++;
    timer_stop(&agent->idle);
    return agent;
}

void agent_release(struct agent *agent) {
    if (agent && --agent->references == 0) {
        struct agent_set *set = agent->set;
        struct timer_queue *queue =
            agent->reads.chunk_count || agent->arrivals.first ? &set->remembering : &set->bare;
        timer_start(&agent->idle,
                    agent->is_discovered || agent->accounts ? &set->discovered : queue);
    }
}

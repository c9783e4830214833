#include "agent.h"

#include "trigger_candidates.h"
#include "watch/watcher.h"

#define FOREVER (SECOND * 86400 * 365 * 100)

static void forget(struct timer *timer) {
    struct agent *agent = CONTAINER_OF(timer, struct agent, idle);
    read_store_clear(&agent->detector->store, &agent->reads);
    candidates_clear(agent);
    for (size_t i = 0; i < RECENT_READS; i++) {
        origin_release(agent->flagged[i].origin);
    }
    table_remove(&agent->detector->agents.table, &agent->node);
    free(agent->scanned);
    free(agent->accounts);
    free(agent->history);
    free(agent);
}

void agent_table_init(struct detector *detector) {
    struct agent_table *agents = &detector->agents;
    int64_t proof_time = (int64_t)detector->limits->proof_seconds * SECOND;
    timer_queue_init(&agents->bare, detector->clock, RECENT * 2, forget);
    timer_queue_init(&agents->remembering, detector->clock, proof_time + RECENT, forget);
    timer_queue_init(&agents->discovered, detector->clock, FOREVER, forget);
}

static bool forget_one(struct agent_table *agents) {
    return timer_queue_expire_first(&agents->bare) ||
           timer_queue_expire_first(&agents->remembering) ||
           timer_queue_expire_first(&agents->discovered);
}

void agent_table_free(struct detector *detector) {
    while (forget_one(&detector->agents)) {
    }
    table_free(&detector->agents.table);
}

static uint64_t hash_of(const struct detector *detector, const struct agent_id *id) {
    return HASH_OBJECT(*id, detector->seed);
}

struct agent *agent_find(const struct detector *detector, const struct agent_id *id) {
    TABLE_EACH (node, &detector->agents.table, hash_of(detector, id)) {
        struct agent *agent = CONTAINER_OF(node, struct agent, node);
        if (agent_id_equal(&agent->id, id)) {
            return agent;
        }
    }
    return NULL;
}

struct agent *agent_acquire(struct detector *detector, const struct agent_id *id) {
    struct agent *agent = agent_find(detector, id);
    if (!agent) {
        while (detector->agents.table.count >= detector->limits->agents &&
               forget_one(&detector->agents)) {
            detector->counters->limit_agents++;
        }
        agent = allocate(sizeof *agent);
        agent->detector = detector;
        agent->id = *id;
        agent->reads.seed = detector->seed;
        table_insert(&detector->agents.table, &agent->node, hash_of(detector, id));
    }
    agent->references++;
    timer_stop(&agent->idle);
    return agent;
}

void agent_release(struct agent *agent) {
    if (agent && --agent->references == 0) {
        struct agent_table *agents = &agent->detector->agents;
        struct timer_queue *queue = agent->reads.chunk_count || agent->candidates.first
                                        ? &agents->remembering
                                        : &agents->bare;
        timer_start(&agent->idle,
                    agent->is_discovered || agent->accounts ? &agents->discovered : queue);
    }
}

uint64_t agent_key(const struct agent *agent, struct slice name) {
    uint8_t lower[DNS_MAX_NAME];
    return hash_bytes(slice_to_lower(name_without_root(name), lower, sizeof lower),
                      agent->node.hash);
}

static int64_t worth_until(const struct flagged_read *read) {
    return read->origin ? read->at + (read->has_credentials ? RECENT : 0) : INT64_MIN;
}

/* Other reads cannot push out one that held credentials while it still counts. */
void agent_note_flagged_read(struct agent *agent, const struct flagged_read *read) {
    struct flagged_read *slot = &agent->flagged[0];
    for (size_t i = 0; i < RECENT_READS && slot->origin != read->origin; i++) {
        struct flagged_read *other = &agent->flagged[i];
        slot =
            other->origin == read->origin || worth_until(other) < worth_until(slot) ? other : slot;
    }
    origin_retain(read->origin);
    origin_release(slot->origin);
    *slot = *read;
}

#include "familiar.h"

#include "agent.h"

uint64_t familiar_key(const struct agent *agent, struct slice name) {
    const struct familiar_source *source = agent->env->familiar;
    uint64_t key = source ? HASH_OBJECT(agent->id, source->key) : agent->node.hash;
    return name_key(name, key);
}

static int64_t packet_time(const struct env *env) {
    return env->clock->now + env->clock_lag;
}

/* A little early, since `clock_lag` wavers when packets are out of order. */
static int64_t time_to_find_at(const struct env *env) {
    return packet_time(env) - SECOND;
}

static void shift_times(struct account *account, int64_t by) {
    account->first_at += by;
    account->last_at += by;
    account->own_since += account->own_since == ALWAYS || account->own_since == NEVER ? 0 : by;
}

void familiar_find_accounts(const struct agent *agent, struct accounts *accounts) {
    const struct familiar_source *source = agent->env->familiar;
    if (source) {
        source->find_accounts(source->context, familiar_key(agent, NO_BYTES),
                              time_to_find_at(agent->env), accounts);
    }
    for (size_t i = 0; i < MOST_ACCOUNTS && accounts->items[i].hash; i++) {
        shift_times(&accounts->items[i], -agent->env->clock_lag);
    }
}

int64_t familiar_find_contact(const struct agent *agent, struct slice name) {
    const struct familiar_source *source = agent->env->familiar;
    int64_t since = source ? source->find_contact(source->context, familiar_key(agent, name),
                                                  time_to_find_at(agent->env))
                           : 0;
    return since ? since - agent->env->clock_lag : 0;
}

void familiar_keep_account(const struct agent *agent, struct account account) {
    const struct familiar_source *source = agent->env->familiar;
    if (source) {
        shift_times(&account, agent->env->clock_lag);
        source->keep_account(source->context, familiar_key(agent, NO_BYTES), &account);
    }
}

void familiar_keep_contact(const struct agent *agent, struct slice name, int64_t first_at) {
    const struct familiar_source *source = agent->env->familiar;
    if (source) {
        source->keep_contact(source->context, familiar_key(agent, name),
                             first_at + agent->env->clock_lag, packet_time(agent->env));
    }
}

static uint64_t discovery_key(const struct env *env, const struct agent_id *id) {
    return HASH_OBJECT(*id, ~env->familiar->key);
}

bool familiar_was_discovered(const struct env *env, const struct agent_id *id) {
    const struct familiar_source *source = env->familiar;
    return source &&
           source->find_contact(source->context, discovery_key(env, id), time_to_find_at(env));
}

void familiar_keep_discovery(struct agent *agent) {
    const struct env *env = agent->env;
    if (env->familiar &&
        (!agent->discovery_kept_at || env->clock->now - agent->discovery_kept_at > DAY)) {
        uint64_t key = discovery_key(env, &agent->id);
        int64_t since = env->familiar->find_contact(env->familiar->context, key, packet_time(env));
        agent->discovery_kept_at = env->clock->now;
        env->familiar->keep_contact(env->familiar->context, key, since ? since : packet_time(env),
                                    NEVER);
    }
}

#include "watcher.h"

#include "agent/arrivals.h"
#include "agent/familiar.h"
#include "calls/calls.h"
#include "sigma_events.h"
#include "watch/connections/connection.h"
#include "watch/connections/http.h"
#include "watch/datagrams/datagram.h"
#include "watch/datagrams/quic.h"
#include "watch/datagrams/tunnel_watch.h"

/* An access finding waits so long for a reply or a name to show. */
#define REPLY_WAIT (2 * SECOND)
/* A message that has not ended is judged as far as it goes after this. */
#define FLUSH_WAIT (500 * MILLISECOND)
/* A mirror's copy of a query follows within this; a resolver's retry comes later. */
#define DUPLICATE_WINDOW (500 * MILLISECOND)

void watcher_init(struct watcher *watcher, const struct watcher_setup *setup,
                  struct ruleset *ruleset, struct clock *clock, struct counters *counters) {
    *watcher = (struct watcher){.env = {setup->limits, counters, clock, setup->seed,
                                        .familiar = setup->familiar, .losses = &watcher->losses},
                                .processes = setup->processes,
                                .logs = setup->logs,
                                .secrets = setup->secrets};
    watcher->env.lists_documents = setup->sink.visit != NULL;
    watcher->agents = agents_new(&watcher->env);
    watcher->strangers.pool = agents_pool(watcher->agents);
    reporter_init(&watcher->reporter, &watcher->env, setup->sink);
    watcher->reporter.workloads = setup->workloads;
    watcher_set_rules(watcher, ruleset);
    watcher->rules.sigma_scratch = sigma_scratch_for(&watcher->env);
    cache_init(&watcher->queries, clock, DUPLICATE_WINDOW, 0, setup->limits->names,
               &counters->limit_names);
    quic_init(watcher);
    tunnel_watch_init(watcher);
    datagrams_init(watcher, FLUSH_WAIT);
    timer_queue_init(&watcher->connection_waits, clock, REPLY_WAIT, connection_wait_expire);
    timer_queue_init(&watcher->exchange_waits, clock, REPLY_WAIT, exchange_wait_expire);
    timer_queue_init(&watcher->flush_waits, clock, FLUSH_WAIT, connection_flush_expire);
    timer_queue_init(&watcher->call_waits, clock, RECENT, held_call_expire);
    watcher->labeller = labeller_new();
}

void watcher_finish(struct watcher *watcher) {
    datagrams_finish(watcher);
    timer_queue_expire_all(&watcher->call_waits);
    reporter_finish(&watcher->reporter);
    agents_free(watcher->agents);
    cache_free(&watcher->queries);
    cache_free(&watcher->quic_hellos);
    cache_free(&watcher->quic_flows);
    cache_free(&watcher->volumes);
    cache_free(&watcher->sigma_flows);
    labeller_free(watcher->labeller);
    sigma_scratch_free(watcher->rules.sigma_scratch);
    ruleset_release(watcher->rules.ruleset);
}

void watcher_set_rules(struct watcher *watcher, struct ruleset *ruleset) {
    ruleset_retain(ruleset);
    ruleset_release(watcher->rules.ruleset);
    watcher->rules.ruleset = ruleset;
    watcher->reporter.rule_owner = &ruleset->counted;
    watcher->env.policy = ruleset->policy;
    watcher->env.options = ruleset_search_options(ruleset);
}

static bool selects_workload(const struct watcher *watcher, uint32_t container) {
    struct workload workload;
    return container && watcher->env.policy->selector_count &&
           workload_describe(watcher->reporter.workloads, container, &workload) &&
           policy_selects(watcher->env.policy, &(struct candidate){.workload = &workload});
}

bool watcher_watches(const struct watcher *watcher, const struct party *party) {
    const struct policy *policy = watcher->env.policy;
    if (policy_trusts_no_client(policy) || party->is_listed ||
        selects_workload(watcher, party->container)) {
        return true;
    }
    const struct agent *agent =
        policy->discovers_agents ? agent_find(watcher->agents, &party->id) : NULL;
    return agent ? agent->is_discovered
                 : policy->discovers_agents && familiar_was_discovered(&watcher->env, &party->id);
}

/* UDP has no process to tell, so with selectors a host's datagrams count while it has an agent. */
struct agent *watcher_datagram_agent(struct watcher *watcher, const struct party *client) {
    bool counts = watcher_watches(watcher, client) ||
                  (watcher->env.policy->selector_count && agent_find(watcher->agents, &client->id));
    return counts ? agent_acquire(watcher->agents, &client->id) : NULL;
}

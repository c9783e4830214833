#include "watcher.h"

#include "agent/trigger_candidates.h"
#include "connection.h"
#include "http.h"
#include "report/fold.h"
#include "rules/sigma/sigma.h"
#include "scan/secrets.h"

#define DAY (86400 * SECOND)
/* An access finding waits so long for a reply or a name to show. */
#define REPLY_WAIT (2 * SECOND)
/* A message that has not ended is judged as far as it goes after this. */
#define FLUSH_WAIT (500 * MILLISECOND)
/* A mirror's copy of a query follows within this; a resolver's retry comes later. */
#define DUPLICATE_WINDOW (500 * MILLISECOND)

void detector_init(struct detector *detector, const struct detector_setup *setup,
                   struct policy *policy, struct clock *clock, struct counters *counters) {
    *detector = (struct detector){.limits = setup->limits,
                                  .sink = setup->sink,
                                  .processes = setup->processes,
                                  .logs = setup->logs,
                                  .seed = setup->seed,
                                  .policy = policy_retain(policy),
                                  .counters = counters,
                                  .clock = clock};
    size_t names = setup->limits->names;
    agent_table_init(detector);
    read_store_init(&detector->store, clock, setup->limits, counters);
    cache_init(&detector->contacts, clock, DAY, names, &counters->limit_names);
    cache_init(&detector->resolutions, clock, DAY / 24, names, &counters->limit_names);
    cache_init(&detector->queries, clock, DUPLICATE_WINDOW, names, &counters->limit_names);
    cache_init(&detector->sharing, clock, DAY / 24, names, &counters->limit_names);
    timer_queue_init(&detector->fold_timers, clock, RECENT, fold_expire);
    timer_queue_init(&detector->candidate_timers, clock,
                     RECENT + (int64_t)setup->limits->proof_seconds * SECOND, candidate_expire);
    timer_queue_init(&detector->connection_waits, clock, REPLY_WAIT, connection_wait_expire);
    timer_queue_init(&detector->exchange_waits, clock, REPLY_WAIT, exchange_wait_expire);
    timer_queue_init(&detector->flush_waits, clock, FLUSH_WAIT, connection_flush_expire);
    detector->matcher = pattern_matcher_new(counters);
    detector->secrets = secret_pattern_new();
    detector->scratch =
        (struct remember_scratch){&detector->store, detector->matcher, detector->secrets};
    detector->labeller = labeller_new();
    detector->sigma_scratch = sigma_scratch_new();
}

void detector_finish(struct detector *detector) {
    timer_queue_expire_all(&detector->fold_timers);
    table_free(&detector->folds);
    agent_table_free(detector);
    cache_free(&detector->contacts);
    cache_free(&detector->resolutions);
    cache_free(&detector->queries);
    cache_free(&detector->sharing);
    peeler_free(&detector->peeler);
    pattern_matcher_free(detector->matcher);
    pattern_free(detector->secrets);
    remember_scratch_free(&detector->scratch);
    words_free(&detector->words);
    words_free(&detector->markup_words);
    words_free(&detector->page_words);
    labeller_free(detector->labeller);
    sigma_scratch_free(detector->sigma_scratch);
    policy_release(detector->policy);
}

void detector_set_policy(struct detector *detector, struct policy *policy) {
    policy_retain(policy);
    policy_release(detector->policy);
    detector->policy = policy;
}

bool detector_watches(const struct detector *detector, const struct party *party) {
    const struct policy *policy = detector->policy;
    if (policy_trusts_no_client(policy) || party->is_listed) {
        return true;
    }
    const struct agent *agent = policy->discovers_agents ? agent_find(detector, &party->id) : NULL;
    return agent && agent->is_discovered;
}

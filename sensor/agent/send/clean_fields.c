#include "clean_fields.h"

#include "agent/agent_set.h"

/* So that a secret format which a reload has added soon applies. */
#define LIFETIME (10 * SECOND)

/* For others, some reads or some kinds of evidence are not sought. */
static bool gets_full_search(const struct receiver *receiver) {
    return !receiver->is_allowed && !receiver->is_model_api && !receiver->is_caller;
}

bool clean_fields_search(struct evidence *evidence, struct agent *agent,
                         const struct field *field) {
    uint64_t *known = agent->clean_fields;
    uint64_t state = hash_words(agent->reads.chunks_added,
                                (uint64_t)(agent->set->clock->now / LIFETIME), agent->set->seed);
    uint64_t hash = hash_bytes(field->text, state) | 1;
    for (size_t i = 0; i < COUNT_OF(agent->clean_fields); i++) {
        if (known[i] == hash) {
            return false;
        }
    }
    size_t sightings = evidence->sightings;
    size_t refusals = agent->allowance.refusals;
    evidence_search(evidence, agent, field);
    if (evidence->sightings == sightings && agent->allowance.refusals == refusals &&
        gets_full_search(evidence->receiver)) {
        memmove(known + 1, known, sizeof agent->clean_fields - sizeof *known);
        known[0] = hash;
    }
    return true;
}

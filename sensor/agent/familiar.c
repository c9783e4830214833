#include "familiar.h"

#include "agent_set.h"

uint64_t familiar_key(const struct agent *agent, struct slice name) {
    const struct familiar_source *source = agent->set->familiar;
    uint64_t key = source ? HASH_OBJECT(agent->id, source->key) : agent->node.hash;
    return name_key(name, key);
}

/* The agents of one analysis thread, and the parts that they share. Each part keeps its own state.
 */
#pragma once

#include "agent.h"
#include "base/ttl_cache.h"

struct agents;

/* Borrows `env`. */
struct agents *agents_new(const struct env *env);
/* Once no agent is held any more. */
void agents_free(struct agents *agents);
void agents_forget_idle(struct agents *agents);

struct agent *agent_find(const struct agents *agents, const struct agent_id *id);
/* Finds or adds the agent, and holds it until agent_release(), which takes NULL too. */
struct agent *agent_acquire(struct agents *agents, const struct agent_id *id);
void agent_release(struct agent *agent);

/* Small facts that expire, each in a table of its own. */
enum notes {
    NOTES_CONTACTS,
    NOTES_RESOLUTIONS,
    NOTES_SHARING,
    NOTES_KEYS,
    NOTES_ISSUED,
    NOTES_COUNT
};

const struct env *agents_env(const struct agents *agents);
struct ttl_cache *agents_notes(struct agents *agents, enum notes which);
struct searcher *agents_searcher(const struct agents *agents);
struct read_memory *agents_memory(struct agents *agents);
struct rememberer *agents_rememberer(const struct agents *agents);
struct arrival_shelf *agents_shelf(const struct agents *agents);
struct transcripts *agents_transcripts(const struct agents *agents);
struct pattern_matcher *agents_matcher(const struct agents *agents);
struct work_pool *agents_pool(struct agents *agents);
size_t agents_count(const struct agents *agents);

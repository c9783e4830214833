/* What is known of agents beyond this run: their model accounts and their contacts, as hashes under
 * a key that is kept with them. */
#pragma once

#include "accounts.h"
#include "egret/agent_id.h"

struct agent;
struct env;

/* Called from every analysis thread; none of these waits for a disk. Its times are the packets'
 * own. Only what began before `now` is found, so a capture that is read again is judged as it was
 * the first time. */
struct familiar_source {
    uint64_t key;
    /* Fills the first slots of empty accounts. */
    void (*find_accounts)(void *context, uint64_t agent, int64_t now, struct accounts *accounts);
    /* Since when the contact has lasted, or 0. */
    int64_t (*find_contact)(void *context, uint64_t hash, int64_t now);
    void (*keep_account)(void *context, uint64_t agent, const struct account *account);
    void (*keep_contact)(void *context, uint64_t hash, int64_t first_at, int64_t last_at);
    void *context;
};

/* Like agent_key(), but the same in the next run if there is a source. */
uint64_t familiar_key(const struct agent *agent, struct slice name);

/* The source's functions, by the thread's clock, which starts afresh in each run. Without a source
 * they do nothing. */
void familiar_find_accounts(const struct agent *agent, struct accounts *accounts);
int64_t familiar_find_contact(const struct agent *agent, struct slice name);
void familiar_keep_account(const struct agent *agent, struct account account);
void familiar_keep_contact(const struct agent *agent, struct slice name, int64_t first_at);

/* A discovery is kept as a contact that does not end, so it lasts as long as the state keeps rows.
 */
bool familiar_was_discovered(const struct env *env, const struct agent_id *id);
void familiar_keep_discovery(struct agent *agent);

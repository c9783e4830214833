/* What is known of agents beyond this run: their model accounts and their contacts, as hashes under
 * a key that is kept with them. */
#pragma once

#include "accounts.h"

/* Called from every analysis thread; none of these waits for a disk. Only what was known before
 * `now` is found, so a capture that is read again is judged as it was the first time. */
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

/* The accounts and contacts that earlier runs left. It is loaded once and never changed, so the
 * analysis threads read it without a lock, and never wait for a disk. */
#pragma once

#include "agent/familiar.h"
#include "database.h"

/* Both lists are in the order of the hash that each item starts with. */
struct recall {
    struct buffer accounts, contacts;
};

void recall_load(struct recall *recall, struct database *database);
void recall_free(struct recall *recall);

/* As in struct familiar_source. */
void recall_accounts(const struct recall *recall, uint64_t agent, int64_t now,
                     struct accounts *accounts);
int64_t recall_contact(const struct recall *recall, uint64_t hash, int64_t now);

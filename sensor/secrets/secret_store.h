/* The TLS secrets that egret has been given. Bounded in number and, live, in age; wiped when
 * dropped. Safe from any thread. */
#pragma once

#include "base/counters.h"
#include "base/limits.h"
#include "egret/tls.h"

struct secret_store;

struct secret_store *secret_store_new(const struct limits *limits);
void secret_store_free(struct secret_store *store);

void secret_store_add(struct secret_store *store, const uint8_t id[TLS_ID_SIZE],
                      enum secret_label label, const struct tls_secret *secret);
/* If there is none, it waits for one until `deadline`, by steady_time(). */
void secret_store_find(struct secret_store *store, const struct tls_ids *ids,
                       enum secret_label label, int64_t deadline, struct tls_candidates *found);
/* No more will come, so nobody waits any longer. */
void secret_store_close(struct secret_store *store);
bool secret_store_is_closed(const struct secret_store *store);
bool secret_store_is_used(const struct secret_store *store);
/* Drops those that are too old. Without a call, none ages. */
void secret_store_age(struct secret_store *store);

/* For those who fill the store: adds to the counter at this offset in struct counters. */
void secret_store_count(struct secret_store *store, size_t counter, uint64_t amount);
#define COUNTER(name) offsetof(struct counters, name)
struct counters secret_store_counters(struct secret_store *store);

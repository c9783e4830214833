/* The TLS secrets that egret has been given. Bounded in number and, live, in age; wiped when
 * dropped. Safe from any thread. */
#pragma once

#include "base/counters.h"
#include "base/limits.h"
#include "egret/tls.h"
#include "system/log.h"

struct keyring;

struct keyring *keyring_new(const struct limits *limits);
void keyring_free(struct keyring *keyring);

void keyring_add(struct keyring *keyring, const uint8_t id[TLS_ID_SIZE], enum secret_label label,
                 const struct tls_secret *secret);
/* If there is none, it waits for one until `deadline`, by steady_time(). */
void keyring_find(struct keyring *keyring, const struct tls_ids *ids, enum secret_label label,
                  int64_t deadline, struct tls_secret_list *found);
/* No more will come, so nobody waits any longer. */
void keyring_close(struct keyring *keyring);
bool keyring_is_closed(const struct keyring *keyring);
bool keyring_is_used(const struct keyring *keyring);
/* Drops those that are too old. Without a call, none ages. */
void keyring_age(struct keyring *keyring);

/* For those who fill the keyring: adds to the counter at this offset in struct counters. */
void keyring_count(struct keyring *keyring, size_t counter, uint64_t amount);
#define COUNTER(name) offsetof(struct counters, name)
struct counters keyring_counters(struct keyring *keyring);

/* For capture files, whose secrets are all read beforehand: the default cap gives way to the
 * highest. */
void keyring_expect_all_at_once(struct keyring *keyring);
/* Why a key log cannot be read; the text is empty if all can. Setting says whether it has changed.
 */
bool keyring_set_trouble(struct keyring *keyring, const struct problem *trouble);
struct problem keyring_trouble(struct keyring *keyring);

/* AES keys whose connection is not known, as in key_pool.h and struct loose_keys. One that is
 * claimed is kept like a secret. Times are by steady_time(). */
void keyring_add_loose(struct keyring *keyring, uint64_t cgroup, uint32_t pid, int64_t at,
                       const struct tls_secret *key);
void keyring_list_loose(struct keyring *keyring, size_t len, int64_t since, uint64_t *serial,
                        struct tls_key_list *found);
bool keyring_await(struct keyring *keyring, uint64_t serial, int64_t deadline);
void keyring_claim(struct keyring *keyring, const uint8_t id[TLS_ID_SIZE], enum secret_label label,
                   const struct tls_secret *key);

/* The accounts with which an agent calls model APIs. A model API is sanctioned only for the agent's
 * own, since a thief's key on the real API is a way out. Only keyed hashes are kept. */
#pragma once

#include "agent/receiver.h"
#include "egret/http.h"

struct agent;

enum { MOST_ACCOUNTS = 16 };

struct accounts {
    struct account items[MOST_ACCOUNTS];
};

/* Notes the use of the account that the request's keys belong to, and returns a copy of it. */
struct account account_use(struct agent *agent, struct slice host, const struct http_head *head,
                           struct slice query);
/* A leak to an account on trial starts the trial afresh. */
void account_note_leak(struct agent *agent, uint64_t hash);

/* Authorization and its like. */
bool header_is_for_keys(struct slice name);

/* Whether outside text or the model gave the agent a key of this request. An allowed service is
 * somebody else's under such a key. */
bool request_has_planted_key(struct agent *agent, struct slice host, const struct http_head *head,
                             struct slice query);

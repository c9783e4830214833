/* What DNS answers have shown in the last hour: which names lead inside, which were rebound, and by
 * which name an agent found an address. */
#pragma once

#include "agents.h"
#include "egret/url.h"

union resolution {
    struct address inside_address;
    struct {
        int64_t outside_at, inside_at; /* 0 if never */
    };
};

/* `agent` is who asked; NULL if that is no agent. */
void dns_answers_learn(struct agents *agents, struct agent *agent,
                       const struct dns_message *message);
/* Whether it resolved outside, and just now inside. `name` may be the inside address's bytes. */
bool name_was_rebound(const struct agent *agent, struct slice name);
/* Whether the agent has just found the target under another name. Anyone can put api.openai.com in
 * the Host header of a request to their own server. */
bool name_is_forged(const struct agent *agent, const struct target *target, struct slice name,
                    int64_t connected_at);
/* The target that a proxy is asked for. Its name, if it has one, points into `host`. */
struct target target_asked(struct agents *agents, const struct host *host, uint16_t port);

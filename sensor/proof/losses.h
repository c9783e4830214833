/* Which agents have lost coverage to a limit, and which setting would have spared them that. */
#pragma once

#include "egret/agent_id.h"

/* Constant, the key under `limits`, and what became of the agent's traffic. */
#define LOSS_KINDS(X)                                                                     \
    X(PROOF, "proof_bytes", "reads were forgotten early")                                 \
    X(AGENT_PROOF, "agent_proof_bytes", "reads were forgotten early")                     \
    X(BODY, "body_bytes", "of long replies, only the start and the credentials are kept") \
    X(WORK, "work_per_byte", "traffic went unread")                                       \
    X(QUEUE, "queue_bytes", "packets were shed, or did not wait for a TLS secret")        \
    X(CONVERSATION, "conversation_bytes", "messages in use were forgotten")               \
    X(TRIGGER, "trigger_bytes", "outside pages were forgotten early")                     \
    X(FLOWS, "flows", "connections were closed early")                                    \
    X(REASSEMBLY, "reassembly_bytes", "connections were closed early")                    \
    X(AGENTS, "agents", "all that was known of it was forgotten")

#define X(constant, setting, what) LOSS_##constant,
enum loss_kind { LOSS_KINDS(X) };
#undef X

enum { MOST_LOSSES = 32 };

/* The latest ones. All zeros is empty. */
struct losses {
    size_t count;
    struct loss {
        struct agent_id agent;
        enum loss_kind kind;
        uint64_t times;
    } items[MOST_LOSSES];
    size_t next;                      /* to give way */
    uint64_t totals[LOSS_AGENTS + 1]; /* of all agents, by kind */
};

void losses_note(struct losses *losses, const struct agent_id *agent, enum loss_kind kind);
void losses_add(struct losses *total, const struct losses *more);
const char *loss_setting(enum loss_kind kind);
const char *loss_words(enum loss_kind kind);

/* Turning a stretch of a reply into chunks: its words, its markup, and each credential in it. */
#pragma once

#include "proof/memory/read_memory.h"
#include "scan/secrets.h"

/* One for each thread. It borrows the two. */
struct rememberer;

struct rememberer *rememberer_new(struct read_memory *memory, struct pattern_matcher *matcher);
void rememberer_free(struct rememberer *rememberer);

struct reply_part {
    struct slice text;
    struct slice request; /* what the agent sent for it. An echo of that is left out */
    enum tier_id tier_id; /* of the text; credentials have their own */
    struct origin *origin;
    size_t body_offset;
    bool is_derived; /* as in a chunk */
};

void remember_reply(struct rememberer *scratch, struct agent_reads *reads,
                    const struct secret_index *secrets, const struct reply_part *reply);
/* Only its credentials, and of those the ones that are not held yet. */
void remember_credentials(struct rememberer *scratch, struct agent_reads *reads,
                          const struct secret_index *secrets, const struct reply_part *reply);

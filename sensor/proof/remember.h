/* Turning a stretch of a reply into chunks: its words, its markup, and each credential in it. */
#pragma once

#include "proof/memory/read_memory.h"
#include "scan/secrets.h"

/* What one thread needs for that. It borrows all but the words. */
struct remember_scratch {
    struct read_memory *memory;
    struct pattern_matcher *matcher;
    const struct secret_index *secrets;
    struct words reply, request, part; /* scratch */
};

struct reply_part {
    struct slice text;
    struct slice request; /* what the agent sent for it. An echo of that is left out */
    enum tier_id tier_id; /* of the text; credentials have their own */
    struct origin *origin;
    size_t body_offset;
};

void remember_reply(struct remember_scratch *scratch, struct agent_reads *reads,
                    const struct reply_part *reply);
void remember_scratch_free(struct remember_scratch *scratch);

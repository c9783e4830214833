/* The next version of an incident's file: what the last one had, and what has been selected since.
 * All zeros to start; then each function in turn. */
#pragma once

#include "secrets/keyring.h"
#include "selection.h"

struct draft {
    struct capture_file file;
    struct buffer old_bytes;
    size_t old_count, old_text_len, keylog_cap;
    struct buffer borrowed; /* struct kept_packet *, each with a reference */
    struct buffer sessions; /* struct tls_ids */
    struct buffer secrets;
    bool was_incomplete;
};

/* The caller has put the old file, if any, in `old_bytes`. A file from another run is not carried
 * on. */
void draft_start(struct draft *draft, const char *incident, const char *run);
/* With the lock of the recent packets. It copies no packet. */
void draft_take(struct draft *draft, const struct selection *selection, size_t cap);
/* Without the lock. False if the old file has it all. */
bool draft_finish(struct draft *draft, struct keyring *secrets);
/* With the lock. */
void draft_give_back(struct draft *draft);
void draft_free(struct draft *draft);

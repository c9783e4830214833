/* Which trails an incident's findings are about, and what egret must be told to judge them
 * the same way again. The caller holds the lock of the recent packets. */
#pragma once

#include "capture_file.h"
#include "recent_packets.h"
#include "report/packet_keeper.h"

#define GONE_FROM_MEMORY "a connection that it is about was no longer in memory"
enum { MOST_LOST_TIMES = 16 };

struct pick {
    struct trail *trail; /* held */
    int64_t until;       /* later packets are no part of the incident */
    bool needs_secrets, is_proof;
    bool is_taken; /* into a draft, and not picked again since */
};

/* All zeros is an empty one. */
struct selection {
    struct pick *picks;
    size_t count;
    struct facts facts;
    bool has_proof;
    /* Packets that are gone from memory. An earlier version of the file may have them. */
    int64_t lost_times[MOST_LOST_TIMES];
    size_t lost_count;
};

bool step_is_proof(const struct incident_step *step);
void selection_add(struct selection *selection, struct recent_packets *recent,
                   const struct incident_step *step, const struct tunnel_ports *tunnel_ports);
/* As a draft is made: marks what it gets, and with `may_wait`, leaves out what may yet grow. */
void selection_mark_taken(struct selection *selection, const struct recent_packets *recent,
                          bool may_wait);
/* Once the draft is on disk. Returns how many trails it has let go of. */
size_t selection_drop_taken(struct selection *selection, struct recent_packets *recent);
void selection_free(struct selection *selection, struct recent_packets *recent);

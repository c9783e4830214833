/* One connection, once. A capture on a host sees a connection before and after NAT; this gives the
 * packets of the later copies the addresses of the first, which makes them plain duplicates.
 *
 * A copy is known by its SYN, which has the sequence number and IP id of one not yet answered. */
#pragma once

#include "base/ttl_cache.h"
#include "policy/policy.h"

struct endpoint_pair {
    struct endpoint source, destination;
};

struct first_packet {
    int64_t seen_at;
    struct stamp stamp;
    struct endpoint_pair ends;
    uint8_t copies;
};

enum { RECENT_FIRST_PACKETS = 2048 };

struct translations {
    struct counters *counters;
    uint64_t seed;
    struct clock clock;
    struct ttl_cache connections; /* under the addresses of each copy, and of the first */
    /* For each of `recent`, a hash of what NAT leaves alone; 0 in a free slot. Most packets read
     * only this, so it is kept apart, where it stays in the cache. */
    uint64_t marks[RECENT_FIRST_PACKETS];
    struct first_packet recent[RECENT_FIRST_PACKETS];
};

enum translation_result {
    NOT_TRANSLATED,
    TRANSLATED,       /* `last` has the packet's ends as the server sees them */
    NEWLY_TRANSLATED, /* likewise, by a SYN; `before` has what `last` was until now */
    REPEATED,         /* a datagram that was just seen with other addresses */
};

struct translation {
    struct endpoint_pair last, before;
    bool is_from_client;
};

void translations_init(struct translations *all, const struct limits *limits,
                       struct counters *counters, uint64_t seed);
void translations_free(struct translations *all);
/* Takes every packet, in order, and may change its ends. */
enum translation_result translate(struct translations *all, const struct policy *policy,
                                  int64_t now, struct packet *packet,
                                  struct translation *translation);

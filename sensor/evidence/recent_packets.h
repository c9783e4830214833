/* The agents' recent packets, by trail, within a cap on memory. The caller locks.
 *
 * Memory is counted in shares: one for each agent, kind of server and state of trail. At the
 * cap the largest share gives way, so neither another agent's traffic nor the agent's own downloads
 * push out a small read. */
#pragma once

#include "egret/tls.h"
#include "engine/flows.h"

enum traffic_kind { TRAFFIC_METADATA, TRAFFIC_INSIDE, TRAFFIC_OUTSIDE, TRAFFIC_DNS, TRAFFIC_KINDS };
enum { MOST_ANSWERS = 8, STRAY_SYNS = 2048 };

struct kept_packet {
    struct table_node by_stamp;
    struct kept_packet *next;
    struct trail *trail;
    uint64_t number; /* in order of arrival, over all sources */
    int64_t time;
    uint32_t len, wire_len;
    uint16_t link_type;
    uint8_t direction, references;
    bool is_rebuilt, is_indexed;
    uint8_t bytes[];
};

/* A TLS session that could be read. */
struct kept_session {
    struct kept_session *next;
    struct tls_ids ids;
    struct buffer keylog; /* as of its first record: the keyring may forget them sooner */
};

/* A TCP connection, a DNS query with its answer, or the other datagrams between two ends. */
struct trail {
    struct table_node by_ends, by_name;
    struct link in_share, in_age;
    struct share *share; /* NULL once it has been dropped, and is only referred to */
    struct list *age_list;
    struct ends ends; /* the source is the client */
    struct parties parties;
    struct kept_packet *first, *last;
    /* What follows these goes first: under pressure, and at the cap on one trail. */
    struct kept_packet *handshake_end, *opening_end;
    size_t bytes, references;
    int64_t last_at;      /* by the engine's clock */
    int64_t missing_from; /* the time of the first packet that is missing; INT64_MAX if none is */
    uint32_t first_seq;
    uint8_t fins; /* a bit for each side */
    bool has_data, has_ends_key, has_name_key;
    struct kept_session *sessions;
    uint64_t name, site; /* hashes of its TLS name or DNS question; 0 without */
    uint32_t answers[MOST_ANSWERS];
};

struct recent_packets {
    size_t cap, trail_cap;
    int64_t retention;
    bool is_live; /* else the analysis may be far behind in packet time, so age drops nothing early
                   */
    uint64_t seed;
    struct counters *counters;

    size_t bytes, held_bytes; /* in all, and of trails that are referred to */
    uint64_t packet_count;
    int64_t now, latest_time; /* by the engine's clock, and as stamped */
    struct table by_ends, by_stamp, by_name, shares;
    struct list open, ended;                /* stalest first */
    struct list size_classes[SIZE_CLASSES]; /* shares, by the logarithm of their size */
    /* Those between hosts that are no agents. After NAT, one may turn out to be an agent's. */
    struct stray_syn {
        uint64_t key;
        struct kept_packet *packet;
    } stray_syns[STRAY_SYNS];
};

/* Whether recent_packets_add() would keep it. It needs no lock. */
bool packet_is_wanted(const struct routed_packet *routed, const struct policy *policy);
/* The caller sets the first group of fields, and zeroes the rest. */
void recent_packets_add(struct recent_packets *recent, const struct frame *frame,
                        const struct routed_packet *routed, const struct policy *policy);
void recent_packets_free(struct recent_packets *recent);

/* Each of these gives NULL if there is none. */
struct trail *trail_at(const struct recent_packets *recent, struct stamp stamp);
struct trail *trail_of(const struct recent_packets *recent, const struct ends *ends,
                       struct stamp stamp);
/* The latest answer, to anyone, that put the name inside. */
struct trail *answer_for_name(const struct recent_packets *recent, struct slice name);

/* Visits some of the latest trails that the agent opened. `visit` must not move them. */
void trails_of_agent(const struct recent_packets *recent, const struct agent_id *agent,
                     enum traffic_kind kind, size_t most,
                     void (*visit)(void *context, struct trail *trail), void *context);

uint64_t name_hash(const struct recent_packets *recent, struct slice name);
uint64_t site_hash(const struct recent_packets *recent, struct slice name);
bool trail_answers(const struct recent_packets *recent, const struct trail *trail,
                   const struct address *address);
bool trail_is_open(const struct trail *trail);
/* Takes over the key log. */
void trail_add_session(struct recent_packets *recent, struct trail *trail,
                       const struct tls_ids *ids, struct buffer *keylog);

/* One that is held does not age, and competes for memory only with the largest shares. */
void trail_hold(struct recent_packets *recent, struct trail *trail);
void trail_release(struct recent_packets *recent, struct trail *trail);
void kept_packet_release(struct kept_packet *packet);

#include "translation.h"

/* A copy may wait for its next hop's link address. */
#define LONGEST_DELAY (1 * SECOND)
enum { MOST_COPIES = 3, SYN_ACK = TCP_FLAG_SYN | TCP_FLAG_ACK };

struct known_connection {
    struct endpoint_pair own, first; /* from the client */
    uint32_t first_seq;
    bool is_void;
    /* Kept with the first alone: */
    struct endpoint_pair last;
    uint32_t sent; /* the sequence number after the client's latest byte */
};

void translations_init(struct translations *all, const struct limits *limits,
                       struct counters *counters, uint64_t seed) {
    all->counters = counters;
    all->seed = seed;
    cache_init(&all->connections, &all->clock, HOUR, sizeof(struct known_connection),
               limits->flows / 4, &counters->limit_translations);
}

void translations_free(struct translations *all) {
    cache_free(&all->connections);
}

/* The same in both directions. */
static uint64_t key_of(const struct translations *all, const struct endpoint_pair *ends) {
    return HASH_OBJECT(ends->source, all->seed) + HASH_OBJECT(ends->destination, all->seed);
}

static bool pair_equal(const struct endpoint_pair *a, const struct endpoint_pair *b) {
    return endpoint_equal(&a->source, &b->source) &&
           endpoint_equal(&a->destination, &b->destination);
}

static struct endpoint_pair directed(struct endpoint_pair ends, bool is_from_client) {
    return is_from_client ? ends : (struct endpoint_pair){ends.destination, ends.source};
}

static size_t slot_of(const struct translations *all, uint64_t content) {
    return hash_words(content, 1, all->seed) % RECENT_FIRST_PACKETS;
}

/* What is translated to a graver place is judged there too, so a forged twin can hide no leak. A
 * change of the source's port alone is another connection. */
static bool may_be_copy(const struct policy *policy, const struct endpoint_pair *first,
                        const struct endpoint_pair *later) {
    enum zone was = policy_target(policy, &first->destination).zone;
    enum zone is = policy_target(policy, &later->destination).zone;
    return (is == was || is == ZONE_INTERNAL) &&
           (first->source.port == later->source.port ||
            !address_equal(&first->source.address, &later->source.address));
}

/* Returns the packet of which this one is a copy, or remembers this one. */
static const struct first_packet *find_first(struct translations *all, const struct policy *policy,
                                             const struct packet *packet, uint64_t content) {
    struct endpoint_pair ends = {packet->source, packet->destination};
    size_t slot = slot_of(all, content);
    struct first_packet *first = &all->recent[slot];
    uint64_t mark = hash_words(content, packet->ip_id, all->seed) | 1;
    if (all->marks[slot] != mark || all->clock.now - first->seen_at > LONGEST_DELAY) {
        all->marks[slot] = mark;
        *first = (struct first_packet){all->clock.now, packet->stamp, ends};
        return NULL;
    }
    if (pair_equal(&first->ends, &ends) || first->copies == MOST_COPIES ||
        !may_be_copy(policy, &first->ends, &ends)) {
        return NULL;
    }
    first->copies++;
    return first;
}

static struct known_connection *find_known(struct translations *all,
                                           const struct endpoint_pair *ends) {
    uint64_t key = key_of(all, ends);
    const struct known_connection *known = cache_find(&all->connections, key);
    return known && !known->is_void ? cache_touch(&all->connections, key) : NULL;
}

static void add_copy(struct translations *all, const struct first_packet *first,
                     struct packet *packet, struct translation *translation) {
    struct endpoint_pair ends = {packet->source, packet->destination};
    const struct known_connection *earlier = find_known(all, &first->ends);
    *translation = (struct translation){ends, earlier ? earlier->last : first->ends, true};
    all->counters->flows_translated += !earlier;
    struct known_connection known = {first->ends, first->ends, packet->seq,
                                     false,       ends,        packet->seq + 1};
    *(struct known_connection *)cache_touch(&all->connections, key_of(all, &first->ends)) = known;
    known.own = ends;
    *(struct known_connection *)cache_touch(&all->connections, key_of(all, &ends)) = known;
    packet->source = first->ends.source;
    packet->destination = first->ends.destination;
    packet->stamp = first->stamp;
}

/* NAT adds no bytes. A copy that carries some which the first did not is a connection of its own.
 */
static bool keeps_step(const struct known_connection *known, struct known_connection *first,
                       const struct packet *packet) {
    uint32_t end = packet->seq + (uint32_t)packet->payload.len + packet->missing;
    bool is_ahead = end != packet->seq && (int32_t)(end - first->sent) > 0;
    if (is_ahead && known == first) {
        first->sent = end;
    }
    return !is_ahead || known == first;
}

static bool restore(struct translations *all, struct packet *packet,
                    struct translation *translation) {
    struct known_connection *known =
        find_known(all, &(struct endpoint_pair){packet->source, packet->destination});
    if (!known) {
        return false;
    }
    struct known_connection *first = find_known(all, &known->first);
    bool is_from_client = endpoint_equal(&packet->source, &known->own.source);
    bool is_reuse =
        (packet->tcp_flags & SYN_ACK) == TCP_FLAG_SYN && packet->seq != known->first_seq;
    if (!first || first->first_seq != known->first_seq || is_reuse ||
        (is_from_client && !keeps_step(known, first, packet))) {
        known->is_void = true;
        return false;
    }
    struct endpoint_pair ends = directed(first->own, is_from_client);
    packet->source = ends.source;
    packet->destination = ends.destination;
    translation->last = directed(first->last, is_from_client);
    translation->is_from_client = is_from_client;
    return true;
}

/* A reply's copies come in the other order, and are harmless. */
static bool is_repeated_datagram(struct translations *all, const struct policy *policy,
                                 const struct packet *packet) {
    return packet->source.port != DNS_PORT &&
           find_first(all, policy, packet, hash_long_bytes(packet->payload, all->seed));
}

enum translation_result translate(struct translations *all, const struct policy *policy,
                                  int64_t now, struct packet *packet,
                                  struct translation *translation) {
    all->clock.now = now;
    if (packet->transport != TRANSPORT_TCP) {
        return is_repeated_datagram(all, policy, packet) ? REPEATED : NOT_TRANSLATED;
    }
    if ((packet->tcp_flags & SYN_ACK) == SYN_ACK) {
        all->marks[slot_of(all, (uint32_t)(packet->ack - 1))] = 0;
    }
    if (all->connections.table.count) {
        clock_advance(&all->clock, now);
        if (restore(all, packet, translation)) {
            return TRANSLATED;
        }
    }
    const struct first_packet *first = (packet->tcp_flags & SYN_ACK) == TCP_FLAG_SYN
                                           ? find_first(all, policy, packet, packet->seq)
                                           : NULL;
    if (!first) {
        return NOT_TRANSLATED;
    }
    add_copy(all, first, packet, translation);
    return NEWLY_TRANSLATED;
}

#include "recent_packets.h"

#include "egret/url.h"
#include "policy/site.h"
#include "rebuilt_frame.h"
#include "shares.h"

/* Both hellos of TLS, with a certificate chain. */
#define HANDSHAKE_BYTES (16 * KIB)
enum { BOTH_SIDES = 3, MOST_SESSIONS = 64, LONGEST_STRAY_SYN = 256, LINKTYPE_RAW = 101 };

uint64_t name_hash(const struct recent_packets *recent, struct slice name) {
    uint8_t lower[DNS_MAX_NAME];
    name = slice_to_lower(slice_first(name_without_root(name), sizeof lower), lower, sizeof lower);
    return name.len ? hash_bytes(name, recent->seed) | 1 : 0;
}

uint64_t site_hash(const struct recent_packets *recent, struct slice name) {
    return name_hash(recent, host_site(name));
}

static uint32_t answer_hash(const struct recent_packets *recent, const struct address *address) {
    struct address inner = address_unwrap(address);
    return (uint32_t)HASH_OBJECT(inner, recent->seed) | 1;
}

bool trail_answers(const struct recent_packets *recent, const struct trail *trail,
                   const struct address *address) {
    uint32_t hash = answer_hash(recent, address);
    bool is_there = false;
    for (size_t i = 0; i < MOST_ANSWERS; i++) {
        is_there |= trail->answers[i] == hash;
    }
    return is_there;
}

bool trail_is_open(const struct trail *trail) {
    return trail->ends.transport == TRANSPORT_TCP && trail->has_data && trail->fins != BOTH_SIDES;
}

/* The same in both directions. */
static uint64_t ends_key(const struct recent_packets *recent, const struct ends *ends) {
    uint64_t seed = recent->seed + ((uint64_t)ends->tenant << 8 | ends->transport);
    return HASH_OBJECT(ends->source, seed) + HASH_OBJECT(ends->destination, seed);
}

static uint64_t stamp_key(const struct recent_packets *recent, struct stamp stamp) {
    return HASH_OBJECT(stamp, recent->seed);
}

static struct trail *find(const struct recent_packets *recent, uint64_t key) {
    struct table_node *node = table_find(&recent->by_ends, key);
    return node ? CONTAINER_OF(node, struct trail, by_ends) : NULL;
}

struct trail *trail_at(const struct recent_packets *recent, struct stamp stamp) {
    struct table_node *node = table_find(&recent->by_stamp, stamp_key(recent, stamp));
    return node ? CONTAINER_OF(node, struct kept_packet, by_stamp)->trail : NULL;
}

/* By the stamp if it can, since the ports may be in use again by now. */
struct trail *trail_of(const struct recent_packets *recent, const struct ends *ends,
                       struct stamp stamp) {
    struct trail *stamped = trail_at(recent, stamp);
    uint64_t key = ends_key(recent, ends);
    return stamped && ends_key(recent, &stamped->ends) == key ? stamped : find(recent, key);
}

struct trail *answer_for_name(const struct recent_packets *recent, struct slice name) {
    struct table_node *node = table_find(&recent->by_name, name_hash(recent, name));
    return node ? CONTAINER_OF(node, struct trail, by_name) : NULL;
}

void trails_of_agent(const struct recent_packets *recent, const struct agent_id *agent,
                     enum traffic_kind kind, size_t most,
                     void (*visit)(void *context, struct trail *trail), void *context) {
    for (uint32_t state = 0; state < TRAIL_STATES; state++) {
        const struct share *share = share_find(recent, (struct share_key){*agent, kind, state});
        struct link *link = share ? share->trails.last : NULL;
        for (size_t count = 0; link && count < most; link = link->previous, count++) {
            visit(context, CONTAINER_OF(link, struct trail, in_share));
        }
    }
}

void trail_add_session(struct recent_packets *recent, struct trail *trail,
                       const struct tls_ids *ids, struct buffer *keylog) {
    size_t count = 0;
    for (const struct kept_session *known = trail->sessions; known; known = known->next) {
        if (memcmp(known->ids.items[0], ids->items[0], TLS_ID_SIZE) == 0) {
            return; /* between two agents, two threads may tell of it */
        }
        count++;
    }
    if (count == MOST_SESSIONS) {
        trail->missing_from = 0;
        return;
    }
    struct kept_session *session = allocate(sizeof *session);
    *session = (struct kept_session){trail->sessions, *ids, *keylog};
    *keylog = (struct buffer){0};
    trail->sessions = session;
    share_charge(recent, trail, (ptrdiff_t)(sizeof *session + session->keylog.capacity));
    enforce_caps(recent, trail);
}

static bool is_from_server(const struct packet *packet) {
    if (packet->transport != TRANSPORT_TCP) {
        return packet->source.port == DNS_PORT && packet->destination.port != DNS_PORT;
    }
    return packet->tcp_flags & TCP_FLAG_SYN ? packet->tcp_flags & TCP_FLAG_ACK
                                            : packet->source.port < packet->destination.port;
}

/* The client pays. All that are no agents pay from one share, or their number would win them room.
 */
static struct share_key payer_of(const struct trail *trail, const struct policy *policy) {
    static const enum traffic_kind kinds[] = {[ZONE_EXTERNAL] = TRAFFIC_OUTSIDE,
                                              [ZONE_INTERNAL] = TRAFFIC_INSIDE,
                                              [ZONE_METADATA] = TRAFFIC_METADATA};
    const struct ends *ends = &trail->ends;
    const struct party *client = &trail->parties.source;
    enum zone zone = policy_target(policy, &ends->destination).zone;
    bool calls_in = client->id.kind == AGENT_ADDRESS && zone == ZONE_INTERNAL &&
                    !policy_is_internal(policy, &ends->source.address);
    bool may_be_agent = client->is_listed || (!policy_knows_all_agents(policy) && !calls_in);
    return (struct share_key){may_be_agent ? client->id : (struct agent_id){.kind = UINT32_MAX},
                              ends->destination.port == DNS_PORT ? TRAFFIC_DNS : kinds[zone]};
}

static struct trail *start(struct recent_packets *recent, const struct routed_packet *routed,
                           const struct policy *policy, uint64_t key) {
    const struct packet *packet = &routed->packet;
    struct trail *trail = allocate(sizeof *trail);
    struct ends ends = ends_of(routed);
    bool is_reversed = is_from_server(packet);
    bool lacks_start = packet->transport == TRANSPORT_TCP && !(packet->tcp_flags & TCP_FLAG_SYN);
    trail->ends = is_reversed ? ends_reversed(&ends) : ends;
    trail->parties = is_reversed ? parties_reversed(&routed->parties) : routed->parties;
    trail->bytes = sizeof *trail + sizeof(struct share);
    trail->missing_from = lacks_start ? 0 : INT64_MAX;
    trail->first_seq = packet->seq;
    trail->has_ends_key = true;
    table_insert(&recent->by_ends, &trail->by_ends, key);
    share_place(recent, trail, payer_of(trail, policy));
    return trail;
}

static bool opens_connection(const struct packet *packet) {
    return packet->transport == TRANSPORT_TCP &&
           (packet->tcp_flags & (TCP_FLAG_SYN | TCP_FLAG_ACK)) == TCP_FLAG_SYN;
}

static bool reuses_ports(const struct trail *trail, const struct packet *packet) {
    return opens_connection(packet) && packet->seq != trail->first_seq && !trail_is_open(trail) &&
           trail->has_data;
}

static struct trail *trail_for(struct recent_packets *recent, const struct routed_packet *routed,
                               const struct policy *policy) {
    const struct packet *packet = &routed->packet;
    struct ends ends = ends_of(routed);
    uint64_t key = ends_key(recent, &ends);
    if (packet->transport == TRANSPORT_UDP && packet_is_on_dns_port(packet)) {
        key = hash_bytes(slice_first(packet->payload, 2), key); /* the query's id */
    }
    struct trail *trail = find(recent, key);
    if (trail && reuses_ports(trail, packet)) {
        table_remove(&recent->by_ends, &trail->by_ends);
        trail->has_ends_key = false;
        trail = NULL;
    }
    return trail ? trail : start(recent, routed, policy, key);
}

static void index_by_name(struct recent_packets *recent, struct trail *trail) {
    struct table_node *older = table_find(&recent->by_name, trail->name);
    if (older) {
        table_remove(&recent->by_name, older);
        CONTAINER_OF(older, struct trail, by_name)->has_name_key = false;
    }
    if (!trail->has_name_key) {
        table_insert(&recent->by_name, &trail->by_name, trail->name);
        trail->has_name_key = true;
    }
}

static void note_dns(struct recent_packets *recent, struct trail *trail,
                     const struct packet *packet, const struct policy *policy) {
    struct dns_message message;
    size_t length_prefix = packet->transport == TRANSPORT_TCP ? 2 : 0;
    if (!dns_parse(slice_from(packet->payload, length_prefix), &message) ||
        !message.question_count) {
        return;
    }
    bool leads_inside = false;
    trail->name = name_hash(recent, dns_name(&message.questions[0]));
    trail->site = site_hash(recent, dns_name(&message.questions[0]));
    for (size_t i = 0; i < message.address_count; i++) {
        trail->answers[i % MOST_ANSWERS] = answer_hash(recent, &message.addresses[i]);
        leads_inside |= policy_is_internal(policy, &message.addresses[i]);
    }
    if (leads_inside) {
        index_by_name(recent, trail);
    }
}

/* A FIN or RST may be forged, so data opens the trail again. */
static void note_packet(struct trail *trail, const struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    bool is_from_client = endpoint_equal(&packet->source, &trail->ends.source);
    trail->parties = is_from_client ? routed->parties : parties_reversed(&routed->parties);
    trail->last_at = routed->now;
    trail->has_data |= packet->payload.len > 0;
    if (packet->transport != TRANSPORT_TCP) {
        return;
    }
    unsigned side = is_from_client ? 1 : 2;
    unsigned fins = trail->fins & ~(packet->payload.len ? side : 0);
    fins |= packet->tcp_flags & TCP_FLAG_FIN ? side : 0;
    trail->fins = (uint8_t)(packet->tcp_flags & TCP_FLAG_RST ? BOTH_SIDES : fins);
}

static struct kept_packet *copy_frame(const struct frame *frame, const struct packet *packet) {
    struct buffer rebuilt = {0};
    bool is_rebuilt = frame_rebuild_if_needed(frame, packet, &rebuilt);
    struct slice bytes = is_rebuilt ? buffer_slice(&rebuilt) : frame->bytes;
    struct kept_packet *kept = reallocate(NULL, sizeof *kept + bytes.len);
    *kept = (struct kept_packet){
        .time = frame->stamp.time,
        .len = (uint32_t)bytes.len,
        .wire_len = (uint32_t)size_max(is_rebuilt ? 0 : frame->wire_len, bytes.len),
        .link_type = (uint16_t)(is_rebuilt ? LINKTYPE_RAW : frame->link_type),
        .direction = frame->direction,
        .references = 1,
        .is_rebuilt = is_rebuilt};
    memcpy(kept->bytes, bytes.data, bytes.len);
    buffer_free(&rebuilt);
    return kept;
}

static void append(struct recent_packets *recent, struct trail *trail, struct kept_packet *kept) {
    struct kept_packet *before = trail->last;
    *(before ? &before->next : &trail->first) = kept;
    trail->last = kept;
    kept->trail = trail;
    kept->number = ++recent->packet_count;
    bool is_whole = trail->missing_from == INT64_MAX;
    if (!before || (is_whole && trail->handshake_end == before && trail->bytes < HANDSHAKE_BYTES)) {
        trail->handshake_end = kept;
    }
    /* The start of a reply is what is remembered of it. */
    if (trail->handshake_end == kept ||
        (trail->opening_end == before && trail->bytes < recent->trail_cap / 8)) {
        trail->opening_end = kept;
    }
    share_charge(recent, trail, (ptrdiff_t)cost_of(kept));
}

static bool may_be_agents(const struct routed_packet *routed, const struct policy *policy) {
    return routed->parties.source.is_listed || routed->parties.destination.is_listed ||
           !policy_knows_all_agents(policy) || packet_is_on_dns_port(&routed->packet);
}

bool packet_is_wanted(const struct routed_packet *routed, const struct policy *policy) {
    return may_be_agents(routed, policy) || opens_connection(&routed->packet);
}

/* Gives the SYN that was set aside for this connection, if any, and sets `later` aside. */
static struct kept_packet *swap_stray_syn(struct recent_packets *recent,
                                          const struct routed_packet *routed,
                                          struct kept_packet *later) {
    struct ends ends = ends_of(routed);
    uint64_t key = hash_words(ends_key(recent, &ends), routed->packet.seq, recent->seed);
    struct stray_syn *slot = &recent->stray_syns[key % STRAY_SYNS];
    struct kept_packet *earlier = slot->packet;
    if (!later && slot->key != key) {
        return NULL;
    }
    *slot = (struct stray_syn){key, later};
    return earlier;
}

void recent_packets_add(struct recent_packets *recent, const struct frame *frame,
                        const struct routed_packet *routed, const struct policy *policy) {
    const struct packet *packet = &routed->packet;
    recent->now = routed->now;
    recent->latest_time = frame->stamp.time;
    if (!may_be_agents(routed, policy)) {
        if (frame->bytes.len + packet->payload.len <= LONGEST_STRAY_SYN) {
            free(swap_stray_syn(recent, routed, copy_frame(frame, packet)));
        }
        return;
    }
    struct trail *trail = trail_for(recent, routed, policy);
    struct kept_packet *kept =
        opens_connection(packet) ? swap_stray_syn(recent, routed, NULL) : NULL;
    if (kept) {
        append(recent, trail, kept);
    }
    kept = copy_frame(frame, packet);
    note_packet(trail, routed);
    if (packet_is_on_dns_port(packet)) {
        note_dns(recent, trail, packet, policy);
    }
    kept->is_indexed = packet->payload.len || !trail->first;
    if (kept->is_indexed) {
        table_insert(&recent->by_stamp, &kept->by_stamp, stamp_key(recent, frame->stamp));
    }
    append(recent, trail, kept);
    share_place(recent, trail, trail->share->key);
    enforce_caps(recent, trail);
}

#include "engine.h"

#include <pthread.h>

#include "identity.h"
#include "timekeeper.h"
#include "watch/datagrams/datagram.h"

/* Each needs some memory that is not divided among them, so more would break the bound on it. */
enum { MOST_WORKERS = 32 };
enum { HTTPS_PORT = 443 };

struct engine {
    struct engine_setup setup;
    struct ruleset *ruleset;
    struct packet_decoder *decoder;
    struct counters counters;
    struct timekeeper time;
    pthread_mutex_t lock;
    struct counters shown_counters;
    struct identities identities;
    struct translations translations;
    struct worker *workers[];
};

static struct limits share_of(const struct limits *limits, size_t threads) {
#define X(name, usual, least, most, divided) \
    .name = (divided) ? (limits->name + threads - 1) / threads : limits->name,
    return (struct limits){EGRET_LIMITS(X)};
#undef X
}

static void use_frame(void *context, const struct frame *frame);

struct engine *engine_new(const struct engine_setup *setup, struct ruleset *ruleset) {
    size_t threads = size_min(setup->threads, MOST_WORKERS);
    struct engine *engine = allocate(sizeof *engine + threads * sizeof(struct worker *));
    struct limits share = share_of(setup->watching.limits, threads);
    struct watcher_setup watching = setup->watching;
    watching.limits = &share;
    engine->setup = *setup;
    engine->setup.threads = threads;
    engine->ruleset = ruleset_retain(ruleset);
    engine->decoder = packet_decoder_new(setup->watching.limits, &engine->counters, watching.seed);
    packet_decoder_set_ports(engine->decoder, &setup->tunnel_ports);
    identities_init(&engine->identities, ruleset->policy, &engine->counters, watching.seed);
    translations_init(&engine->translations, setup->watching.limits, &engine->counters,
                      watching.seed);
    engine->time = (struct timekeeper){&engine->counters, use_frame, engine, SECOND};
    pthread_mutex_init(&engine->lock, NULL);
    for (size_t i = 0; i < threads; i++) {
        enum worker_mode mode = threads > 1 ? WORKER_WAITED_FOR : WORKER_INLINE;
        engine->workers[i] = worker_new(&watching, &setup->secrets, ruleset,
                                        setup->is_live ? WORKER_SHEDDING : mode);
    }
    return engine;
}

static uint32_t tenant_of(const struct encapsulation *encapsulation) {
    return encapsulation->tunnel_id * 4099 + encapsulation->vlan;
}

/* Neighbouring addresses go to different workers, which spreads a subnet more evenly than chance.
 */
static size_t worker_of(const struct engine *engine, const struct agent_id *id) {
    const uint8_t *bytes = id->bytes;
    unsigned mixed = (unsigned)bytes[15] + bytes[14] + bytes[13] + bytes[12] + (bytes[15] >> 3);
    return mixed % engine->setup.threads;
}

/* The same choice in both directions; the host inside is the likelier client. */
static bool source_counts(const struct engine *engine, const struct packet *packet,
                          struct ownership cares) {
    if (cares.source != cares.destination) {
        return cares.source;
    }
    bool source_is_inside = policy_is_internal(engine->ruleset->policy, &packet->source.address);
    if (source_is_inside !=
        policy_is_internal(engine->ruleset->policy, &packet->destination.address)) {
        return source_is_inside;
    }
    if (packet->source.port != packet->destination.port) {
        return packet->source.port > packet->destination.port;
    }
    return memcmp(&packet->source.address, &packet->destination.address, sizeof(struct address)) <
           0;
}

static void send_to(struct engine *engine, size_t index, struct routed_packet *routed,
                    struct ownership ownership) {
    routed->ownership = ownership;
    routed->source_pays =
        engine->setup.is_live && source_counts(engine, &routed->packet, ownership);
    engine->counters.packets_shed +=
        !worker_packet(engine->workers[index], routed) && ownership.counting;
}

/* DNS goes to all, since a name that resolves inside does so for every agent. */
static void spread(struct engine *engine, struct routed_packet *routed, struct ownership cares,
                   bool is_dns) {
    if (engine->setup.threads == 1) {
        send_to(engine, 0, routed, cares);
        return;
    }
    const struct packet *packet = &routed->packet;
    size_t source = worker_of(engine, &routed->parties.source.id);
    size_t destination = worker_of(engine, &routed->parties.destination.id);
    size_t counter =
        source == destination || source_counts(engine, packet, cares) ? source : destination;
    size_t other = source + destination - counter;
    size_t count = is_dns ? engine->setup.threads
                          : 1U + (other != counter && cares.source && cares.destination);
    for (size_t n = 0; n < count; n++) {
        size_t pair[] = {counter, other};
        size_t i = is_dns ? n : pair[n];
        send_to(engine, i, routed,
                (struct ownership){cares.source && i == source,
                                   cares.destination && i == destination, i == counter});
    }
}

/* Which of the ends may be an agent. */
static struct ownership who_cares(const struct engine *engine, const struct parties *parties) {
    bool anyone = !policy_knows_all_agents(engine->ruleset->policy);
    return (struct ownership){anyone || parties->source.is_listed,
                              anyone || parties->destination.is_listed, true};
}

static void identify_ends(const struct engine *engine, struct routed_packet *routed,
                          const struct translation *translation) {
    const struct packet *packet = &routed->packet;
    routed->tenant = engine->setup.separates_tenants ? tenant_of(&packet->encapsulation) : 0;
    identify(&engine->identities, packet, translation, routed->tenant, &routed->parties);
}

/* A later packet can show whose connection this really is. The workers that have it give it up, and
 * it starts again with that packet. */
static void take_back_flow(struct engine *engine, struct routed_packet routed,
                           const struct translation *translation) {
    identify_ends(engine, &routed, translation);
    routed.gives_up_flow = true;
    routed.flow_hash = flow_hash(&routed, engine->setup.watching.seed);
    spread(engine, &routed, who_cares(engine, &routed.parties),
           packet_is_on_dns_port(&routed.packet));
}

static void learn_host_address(struct engine *engine, const struct routed_packet *routed) {
    if (routed->packet.transport == TRANSPORT_TCP) {
        take_back_flow(engine, *routed, NULL);
    }
    identities_add_to_host(&engine->identities, &routed->packet.source.address);
}

/* UDP that stays inside is of use only if it may be QUIC, whose hello is logged. */
static bool datagram_matters(const struct engine *engine, const struct packet *packet) {
    return packet->destination.port == HTTPS_PORT || quic_is_initial(packet->payload) ||
           is_echo_request(packet->transport, packet->icmp.type) ||
           datagram_leaves(engine->ruleset->policy, &packet->destination);
}

/* Sigma's firewall rules judge every UDP flow, and need both ways to tell who started it. */
static bool firewall_rules_want(const struct engine *engine, const struct packet *packet) {
    const struct sigma_set *sigma = engine->ruleset->sigma;
    return sigma && packet->transport == TRANSPORT_UDP && sigma_has_rules(sigma, SIGMA_FIREWALL);
}

static void record(const struct engine *engine, const struct frame *frame,
                   const struct routed_packet *routed) {
    if (engine->setup.record) {
        engine->setup.record(engine->setup.record_context, frame, routed, engine->ruleset->policy);
    }
}

static void deliver(struct engine *engine, const struct frame *frame, struct routed_packet *routed,
                    struct ownership cares, bool is_dns) {
    routed->flow_hash = flow_hash(routed, engine->setup.watching.seed);
    record(engine, frame, routed);
    spread(engine, routed, cares, is_dns);
}

static void route(struct engine *engine, const struct frame *frame, struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    bool is_dns = packet_is_on_dns_port(packet);
    struct ownership cares = who_cares(engine, &routed->parties);
    bool is_optional =
        packet->transport != TRANSPORT_TCP && !is_dns && !firewall_rules_want(engine, packet);
    cares.destination &= !is_optional;
    if (is_optional && !datagram_matters(engine, packet)) {
        engine->counters.packets_other_protocol++;
    } else if (!cares.source && !cares.destination && !is_dns && !engine->setup.watching.logs) {
        engine->counters.packets_not_agent++;
        record(engine, frame, routed);
    } else if (engine->setup.is_own && engine->setup.is_own(engine->setup.own_context, packet)) {
        engine->counters.packets_own++;
    } else {
        deliver(engine, frame, routed, cares, is_dns);
    }
}

/* Every container has the same loopback addresses, so its number keeps its flows apart. */
static void route_looped(struct engine *engine, const struct frame *frame,
                         struct routed_packet *routed) {
    const struct container *container = frame->looped_in;
    identify_container(&engine->identities, container, &routed->parties.source);
    routed->parties.destination = routed->parties.source;
    routed->tenant = container->number;
    deliver(engine, frame, routed, who_cares(engine, &routed->parties),
            packet_is_on_dns_port(&routed->packet));
}

static void route_from_link(struct engine *engine, const struct frame *frame,
                            struct routed_packet *routed) {
    struct translation translation;
    if (identities_observe(&engine->identities, &routed->packet) &&
        identities_have_room(&engine->identities)) {
        learn_host_address(engine, routed);
    }
    enum translation_result result = translate(&engine->translations, engine->ruleset->policy,
                                               routed->now, &routed->packet, &translation);
    if (result == REPEATED) {
        engine->counters.packets_translated++;
        return;
    }
    if (result == NEWLY_TRANSLATED) {
        take_back_flow(engine, *routed,
                       &(struct translation){translation.before, .is_from_client = true});
        routed->resumes_flow = true;
    }
    identify_ends(engine, routed, result == NOT_TRANSLATED ? NULL : &translation);
    route(engine, frame, routed);
}

static void use_frame(void *context, const struct frame *frame) {
    struct engine *engine = context;
    struct routed_packet routed;
    engine->counters.packets++;
    engine->counters.captured_bytes += frame->bytes.len;
    routed.now = engine->time.now;
    routed.gives_up_flow = routed.resumes_flow = false;
    if (!packet_decode(engine->decoder, frame, routed.now, &routed.packet)) {
        return;
    }
    if (frame->looped_in) {
        route_looped(engine, frame, &routed);
    } else {
        route_from_link(engine, frame, &routed);
    }
}

void engine_frame(struct engine *engine, const struct frame *frame) {
    timekeeper_frame(&engine->time, frame);
}

void engine_input_is_silent(struct engine *engine) {
    timekeeper_release(&engine->time);
}

void engine_let_go(struct engine *engine) {
    for (size_t i = 0; i < engine->setup.threads; i++) {
        worker_let_go(engine->workers[i]);
    }
}

static void show_counters(struct engine *engine) {
    pthread_mutex_lock(&engine->lock);
    engine->shown_counters = engine->counters;
    pthread_mutex_unlock(&engine->lock);
}

static void flush(struct engine *engine, struct ruleset *ruleset) {
    for (size_t i = 0; i < engine->setup.threads; i++) {
        worker_flush(engine->workers[i], engine->time.now, ruleset);
    }
    show_counters(engine);
}

void engine_flush(struct engine *engine) {
    flush(engine, NULL);
}

void engine_set_rules(struct engine *engine, struct ruleset *ruleset) {
    ruleset_retain(ruleset);
    ruleset_release(engine->ruleset);
    engine->ruleset = ruleset;
    identities_set_policy(&engine->identities, ruleset->policy);
    flush(engine, ruleset);
}

static void on_frame(void *context, const struct frame *frame) {
    struct engine *engine = context;
    timekeeper_move(&engine->time, frame->stamp.time);
    use_frame(engine, frame);
}

static void on_pause(void *engine) {
    flush(engine, NULL);
}

/* Lets timers run as if a packet had come. */
static void on_idle(void *engine, int64_t time) {
    timekeeper_move(&((struct engine *)engine)->time, time);
    flush(engine, NULL);
}

static void on_host_addresses(void *context, const struct address *addresses, size_t count) {
    struct engine *engine = context;
    identities_set_host(&engine->identities, addresses, count);
}

static void on_claim(void *context, const struct claim *claim) {
    struct engine *engine = context;
    claims_add(&engine->identities.claims, claim, engine->time.now);
}

struct frame_sink engine_sink(struct engine *engine) {
    return (struct frame_sink){on_frame, on_pause, on_idle, on_host_addresses, on_claim, engine};
}

struct counters *engine_counters(struct engine *engine) {
    return &engine->counters;
}

void engine_finish(struct engine *engine) {
    timekeeper_release(&engine->time);
    packet_decoder_free(engine->decoder);
    for (size_t i = 0; i < engine->setup.threads; i++) {
        worker_finish(engine->workers[i], engine->time.now);
    }
    for (size_t i = 0; i < engine->setup.threads; i++) {
        worker_wait(engine->workers[i]);
    }
    show_counters(engine);
}

void engine_free(struct engine *engine) {
    for (size_t i = 0; i < engine->setup.threads; i++) {
        worker_free(engine->workers[i]);
    }
    identities_free(&engine->identities);
    translations_free(&engine->translations);
    ruleset_release(engine->ruleset);
    free(engine);
}

void engine_figures(struct engine *engine, struct counters *counters, struct gauges *gauges) {
    pthread_mutex_lock(&engine->lock);
    *counters = engine->shown_counters;
    pthread_mutex_unlock(&engine->lock);
    *gauges = (struct gauges){0};
    for (size_t i = 0; i < engine->setup.threads; i++) {
        worker_add_figures(engine->workers[i], counters, gauges);
    }
}

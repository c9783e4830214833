#include "selection.h"

#include "agent/send/sent_values.h"
#include "egret/url.h"

/* Time for the reply, or for the rest of the message. */
#define AFTERMATH (10 * SECOND)
enum {
    MOST_PICKS = 2048,   /* half of them for proofs alone */
    MOST_RELATED = 256,  /* that one inquiry adds */
    MOST_SEARCHED = 512, /* in each of the agent's shares */
    LOOKUPS_KEPT = 4     /* of a name: both families, and a change of the answer */
};

struct picker {
    struct selection *selection;
    struct recent_packets *recent;
    const struct rule_event *event;
    const struct tunnel_ports *tunnel_ports;
    bool is_proof;
};

/* An inquiry among the agent's trails. One of its conditions must hold. */
struct inquiry {
    const struct recent_packets *recent;
    uint64_t name, site;
    const struct address *address; /* of the server; for DNS, in the answer */
    bool takes_any;
    int64_t from, until;
    size_t count;
    struct trail *found[3 * MOST_SEARCHED];
};

bool step_is_proof(const struct incident_step *step) {
    return step->draft->leak && leak_grade(step->draft->leak) >= GRADE_CONTENT;
}

static void add_number(struct facts *facts, const char *key, size_t number) {
    char text[sizeof "18446744073709551615"];
    SET_TEXT(text, "%zu", number);
    facts_add(facts, key, text);
}

/* What only the configuration says about this place. */
static void describe_place(const struct picker *picker, const struct endpoint *endpoint) {
    static const struct policy built_in;
    const struct policy *policy = event_policy(picker->event);
    struct facts *facts = &picker->selection->facts;
    struct target target = policy_target(policy, endpoint);
    char text[ENDPOINT_TEXT_SIZE];
    if (target.zone == ZONE_METADATA && !cloud_is_metadata(&target.endpoint)) {
        facts_add(facts, "metadata_endpoint", endpoint_format(&target.endpoint, text));
    }
    if (policy_is_internal(policy, &endpoint->address) &&
        !policy_is_internal(&built_in, &endpoint->address)) {
        facts_add(facts, "internal", address_format(&target.endpoint.address, text));
    }
    if (policy_is_proxy(policy, &target.endpoint)) {
        facts_add(facts, "proxy", endpoint_format(&target.endpoint, text));
    }
}

static void describe_tunnel_ports(const struct picker *picker) {
    const struct tunnel_ports *ports = picker->tunnel_ports;
    const struct port_list *lists[] = {&ports->vxlan, &ports->geneve, &ports->tzsp};
    static const char *const keys[] = {"vxlan_port", "geneve_port", "tzsp_port"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t n = 0; n < MOST_TUNNEL_PORTS && lists[i]->ports[n]; n++) {
            add_number(&picker->selection->facts, keys[i], lists[i]->ports[n]);
        }
    }
}

static void describe_end(const struct picker *picker, const struct party *party,
                         const struct endpoint *endpoint) {
    char text[ADDRESS_TEXT_SIZE];
    describe_place(picker, endpoint);
    if (agent_id_equal(&party->id, &picker->event->agent->id)) {
        facts_add(&picker->selection->facts, "agent", address_format(&endpoint->address, text));
    }
}

static void pick(const struct picker *picker, struct trail *trail, int64_t until,
                 bool needs_secrets) {
    struct selection *selection = picker->selection;
    for (size_t i = selection->count; i-- > 0;) {
        struct pick *known = &selection->picks[i];
        if (known->trail == trail) {
            known->until = until > known->until ? until : known->until;
            known->needs_secrets |= needs_secrets;
            known->is_proof |= picker->is_proof;
            known->is_taken = false;
            return;
        }
    }
    if (selection->count >= (picker->is_proof ? MOST_PICKS : MOST_PICKS / 2)) {
        facts_add(&selection->facts, "incomplete", "it had too many connections at once");
        return;
    }
    trail_hold(picker->recent, trail);
    *ARRAY_ADD(selection->picks, selection->count) =
        (struct pick){trail, until, needs_secrets, picker->is_proof};
    describe_end(picker, &trail->parties.source, &trail->ends.source);
    describe_end(picker, &trail->parties.destination, &trail->ends.destination);
    if (trail->ends.encapsulation.tunnel) {
        describe_tunnel_ports(picker);
    }
}

static void pick_or_miss(const struct picker *picker, struct trail *trail, struct stamp stamp,
                         int64_t until) {
    struct selection *selection = picker->selection;
    if (trail) {
        pick(picker, trail, until, true);
        return;
    }
    for (size_t i = 0; i < selection->lost_count; i++) {
        if (selection->lost_times[i] == stamp.time) {
            return;
        }
    }
    if (selection->lost_count < MOST_LOST_TIMES) {
        selection->lost_times[selection->lost_count++] = stamp.time;
    } else {
        facts_add(&selection->facts, "incomplete", GONE_FROM_MEMORY);
    }
}

static bool fits(const struct inquiry *inquiry, const struct trail *trail) {
    if (inquiry->takes_any || (inquiry->name && trail->name == inquiry->name) ||
        (inquiry->site && trail->site == inquiry->site)) {
        return true;
    }
    if (!inquiry->address) {
        return false;
    }
    /* Under another TLS name, the same address is another receiver. */
    return trail->ends.destination.port == DNS_PORT
               ? trail_answers(inquiry->recent, trail, inquiry->address)
               : !trail->site && address_equal(&trail->ends.destination.address, inquiry->address);
}

static void consider(void *context, struct trail *trail) {
    struct inquiry *inquiry = context;
    if (trail->last->time >= inquiry->from && trail->first->time <= inquiry->until &&
        fits(inquiry, trail)) {
        inquiry->found[inquiry->count++] = trail;
    }
}

static int latest_first(const void *left, const void *right) {
    uint64_t a = (*(struct trail *const *)left)->first->number;
    uint64_t b = (*(struct trail *const *)right)->first->number;
    return (a < b) - (a > b);
}

static void pick_found(const struct picker *picker, struct inquiry *inquiry, enum traffic_kind kind,
                       size_t most) {
    inquiry->recent = picker->recent;
    inquiry->count = 0;
    trails_of_agent(picker->recent, &picker->event->agent->id, kind, MOST_SEARCHED, consider,
                    inquiry);
    qsort(inquiry->found, inquiry->count, sizeof(struct trail *), latest_first);
    for (size_t i = 0; i < size_min(inquiry->count, most); i++) {
        pick(picker, inquiry->found[i], inquiry->until + AFTERMATH, !inquiry->takes_any);
    }
}

/* The answers that led to a target: they show a rebinding, a forged name, or a name that is inside.
 */
static void pick_lookups(const struct picker *picker, const struct target *target,
                         struct slice host, int64_t time) {
    struct slice name = target->name ? slice_of(target->name) : host;
    struct inquiry inquiry = {.name = name_hash(picker->recent, name),
                              .address = target->has_address ? &target->endpoint.address : NULL,
                              .from = time - HOUR,
                              .until = time};
    pick_found(picker, &inquiry, TRAFFIC_DNS, LOOKUPS_KEPT);
    if (target->has_address) {
        describe_place(picker, &target->endpoint);
    }
    struct trail *by_proxy = target->name && target->zone != ZONE_EXTERNAL
                                 ? answer_for_name(picker->recent, name)
                                 : NULL;
    if (by_proxy) {
        pick(picker, by_proxy, INT64_MAX, false);
    }
}

static void pick_trigger(const struct picker *picker, const struct trigger *trigger) {
    if (trigger && trigger->kind && trigger->stamp.time) {
        pick_or_miss(picker, trail_at(picker->recent, trigger->stamp), trigger->stamp,
                     trigger->stamp.time + AFTERMATH);
    }
}

static void pick_read(const struct picker *picker, const struct origin *origin) {
    const struct read_source *source = source_of(origin);
    size_t known = picker->selection->count;
    pick_or_miss(picker, trail_at(picker->recent, origin->stamp), origin->stamp,
                 origin->stamp.time + SECOND);
    if (picker->selection->count > known) {
        pick_lookups(picker, &source->target, source->host, origin->stamp.time);
    }
}

static void pick_reads(const struct picker *picker, const struct finding_draft *draft) {
    if (draft->origin) {
        pick_read(picker, draft->origin);
    }
    if (!draft->leak) {
        return;
    }
    const struct tally *tally = &picker->event->outbound->tally;
    for (size_t i = 0; picker->is_proof && i < tally->leaks->count; i++) {
        if (leak_grade(&tally->leaks->items[i]) >= GRADE_CONTENT) {
            pick_read(picker, tally->leaks->items[i].origin);
        }
    }
    const struct origin *origin;
    for (size_t at = 0; draft->leak->grounds.values &&
                        (origin = sent_values_next_origin(tally, draft->origin, &at));) {
        pick_read(picker, origin);
    }
}

/* The model's connection has the history, by which the recipient is known as planted. */
static void pick_call(const struct picker *picker, const struct call_story *story) {
    const struct stamp stamps[] = {story->asked_at, story->planter.stamp};
    for (size_t i = 0; i < COUNT_OF(stamps); i++) {
        if (stamps[i].time) {
            pick_or_miss(picker, trail_at(picker->recent, stamps[i]), stamps[i],
                         picker->event->stamp.time + RECENT);
        }
    }
}

/* For a finding that sums up several messages. */
static void pick_earlier_sends(const struct picker *picker, const struct incident_step *step) {
    const struct rule_event *event = picker->event;
    bool is_in_pieces = picker->is_proof && event->outbound->tally.joins_pieces;
    struct slice name = event->volume ? event->volume->domain : event->dns_name;
    struct inquiry inquiry = {.site =
                                  site_hash(picker->recent, name.len ? name : event_name(event)),
                              .from = event->stamp.time - picker->recent->retention,
                              .until = event->stamp.time};
    if (step->finding && step->finding->scan_targets) {
        inquiry = (struct inquiry){
            .takes_any = true, .from = event->stamp.time - RECENT, .until = event->stamp.time};
        pick_found(picker, &inquiry, TRAFFIC_INSIDE, MOST_RELATED);
    } else if (name.len && (is_in_pieces || (event->volume && step->finding))) {
        pick_found(picker, &inquiry, TRAFFIC_DNS, MOST_RELATED);
    } else if (is_in_pieces || (event->contact && step->finding)) {
        bool is_by_proxy = event->target->is_asked;
        inquiry.address = &event->ends.destination.address;
        pick_found(picker, &inquiry, TRAFFIC_OUTSIDE, MOST_RELATED);
        pick_found(picker, &inquiry, TRAFFIC_INSIDE, is_by_proxy ? MOST_RELATED : 0);
    }
}

/* Whose account it was, or whether the receiver was allowed, is not in these packets. */
static void describe_receiver(const struct picker *picker, const struct finding *finding) {
    const struct rule_event *event = picker->event;
    char address[ADDRESS_TEXT_SIZE];
    if (picker->is_proof && event->outbound->tally.receiver->is_model_api) {
        facts_add(&picker->selection->facts, "model_account", "foreign");
    } else if (finding && finding->chain.is_sanctioned && event->target->has_address) {
        facts_add(&picker->selection->facts, "sanctioned_address",
                  address_format(&event->target->endpoint.address, address));
    } else if (finding && finding->chain.is_sanctioned &&
               is_plain_name(slice_of(finding->domain))) {
        facts_add(&picker->selection->facts, "sanctioned_name", finding->domain);
    }
}

void selection_add(struct selection *selection, struct recent_packets *recent,
                   const struct incident_step *step, const struct tunnel_ports *tunnel_ports) {
    const struct rule_event *event = step->event;
    const struct limits *limits = event->agent->env->limits;
    const struct picker picker = {selection, recent, event, tunnel_ports, step_is_proof(step)};
    selection->has_proof |= picker.is_proof;
    facts_add(&selection->facts, "level", level_name(step->draft->rule->level));
    if (picker.is_proof) {
        facts_add(&selection->facts, "proof", "yes");
    }
    if (limits->proof_seconds > limits_default().proof_seconds) {
        add_number(&selection->facts, "proof_seconds", limits->proof_seconds);
    }
    pick_or_miss(&picker, trail_of(recent, &event->ends, event->stamp), event->stamp,
                 event->stamp.time + AFTERMATH);
    pick_reads(&picker, step->draft);
    if (event->call) {
        pick_call(&picker, event->call);
    }
    pick_earlier_sends(&picker, step);
    describe_receiver(&picker, step->finding);
    if (step->finding && !event->dns_name.len) {
        pick_lookups(&picker, event->target, event->host, event->stamp.time);
    }
    pick_trigger(&picker, step->finding ? &step->finding->trigger : NULL);
}

void selection_mark_taken(struct selection *selection, const struct recent_packets *recent,
                          bool may_wait) {
    for (size_t i = 0; i < selection->count; i++) {
        struct pick *pick = &selection->picks[i];
        pick->is_taken = !may_wait || !pick->trail->share || !trail_is_open(pick->trail) ||
                         recent->latest_time > pick->until;
    }
}

size_t selection_drop_taken(struct selection *selection, struct recent_packets *recent) {
    size_t before = selection->count;
    selection->count = 0;
    for (size_t i = 0; i < before; i++) {
        if (selection->picks[i].is_taken) {
            trail_release(recent, selection->picks[i].trail);
        } else {
            selection->picks[selection->count++] = selection->picks[i];
        }
    }
    return before - selection->count;
}

void selection_free(struct selection *selection, struct recent_packets *recent) {
    for (size_t i = 0; i < selection->count; i++) {
        trail_release(recent, selection->picks[i].trail);
    }
    free(selection->picks);
    buffer_free(&selection->facts.lines);
}

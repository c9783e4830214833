/* DNS: a name that an agent asks for is outbound, and the answers say which names candidate inside.
 */
#include "agent/reading.h"
#include "report/report.h"
#include "rules/evaluate.h"

static bool leads_inside(const struct detector *detector, const struct address *address) {
    return policy_target(detector->policy, &(struct endpoint){*address, 80}).zone != ZONE_EXTERNAL;
}

/* Whoever asked: a proxy resolves the names that agents ask of it. */
static void note_name(struct detector *detector, struct slice name, const struct address *inside) {
    struct host host;
    host_parse(name, &host);
    uint64_t key = hash_bytes(slice_of(host.name), detector->seed);
    if (inside) {
        cache_touch(&detector->resolutions, key)->address = *inside;
    } else { /* or one inside answer would let a leak to the name pass for access */
        cache_forget(&detector->resolutions, key);
    }
}

static void note_resolution(struct agent *agent, struct slice name, const struct address *address,
                            bool is_inside) {
    struct detector *detector = agent->detector;
    struct ttl_entry *note = cache_touch(&detector->resolutions, agent_key(agent, name));
    if (!is_inside) {
        note->resolution.outside_at = detector->clock->now;
    } else if (note->resolution.outside_at) {
        note->resolution.inside_at = detector->clock->now;
        struct ttl_entry rebound = *note;
        cache_touch(&detector->resolutions, agent_key(agent, slice_make(address, sizeof *address)))
            ->resolution = rebound.resolution;
    }
}

static void learn_answers(struct detector *detector, struct agent *agent,
                          const struct dns_message *message) {
    struct slice name = dns_name(&message->questions[0]);
    for (size_t i = 0; i < message->address_count; i++) {
        struct address address = address_unwrap(&message->addresses[i]);
        bool is_inside = leads_inside(detector, &address);
        if (is_inside || i == 0) {
            note_name(detector, name, is_inside ? &address : NULL);
        }
        if (agent) {
            note_resolution(agent, name, &address, is_inside);
        }
        if (agent && !is_inside) {
            receiver_note_answer(agent, name, &address);
        }
    }
}

static void search_name(struct rule_event *event) {
    struct receiver receiver = {.name = host_site(name_without_root(event->dns_name))};
    struct outbound outbound = {event->agent, {.receiver = &receiver}, event->stamp};
    readings_commit(event->agent);
    event->detector->counters->searched_bytes += event->dns_name.len;
    evidence_search_name(&outbound.evidence, event->agent, event->dns_name, CARRIER_DNS);
    if (outbound_has_news(&outbound)) {
        event->outbound = &outbound;
        evaluate_outbound(event, &(struct route){1, {*event->target}});
        event->outbound = NULL;
    }
    evidence_release(&outbound.evidence);
}

static bool is_mirror_duplicate(struct rule_event *event, const struct dns_message *message) {
    uint64_t seed =
        event->agent->node.hash + ((uint64_t)message->id << 16 | event->ends.source.port);
    uint64_t key = hash_bytes(event->dns_name, seed + message->is_response);
    bool was_seen = cache_find(&event->detector->queries, key) != NULL;
    cache_touch(&event->detector->queries, key);
    return was_seen;
}

static void evaluate_question(struct rule_event event, const struct dns_message *message,
                              const struct dns_question *question) {
    const struct target *resolver = event.target;
    bool wants = wants_sigma(event.detector, message->is_response ? SIGMA_DNS_ANSWER : SIGMA_DNS);
    event.dns_name = dns_name(question);
    if ((message->is_response && !wants) || is_mirror_duplicate(&event, message)) {
        return;
    }
    if (!message->is_response) {
        search_name(&event);
    }
    if (wants) {
        event.target = resolver;
        evaluate_sigma(&event, message->is_response ? SIGMA_DNS_ANSWER : SIGMA_DNS,
                       &(struct sigma_event){.dns = message, .dns_type = question->type});
    }
}

/* UDP has no process to tell, so with selectors a host's lookups count while it has an agent. */
static struct agent *asking_agent(struct rule_event *event, const struct party *client,
                                  const struct dns_message *message) {
    struct detector *detector = event->detector;
    if (detector_watches(detector, client) ||
        (detector->policy->selector_count && agent_find(detector, &client->id))) {
        return agent_acquire(detector, &client->id);
    }
    event->dns_name = dns_name(&message->questions[0]);
    if (detector->policy->discovers_agents && !message->is_response &&
        model_is_api_name(detector->policy, event->dns_name)) {
        evaluate_discovery(event, &client->id);
    }
    return event->agent;
}

void detector_dns(struct detector *detector, const struct ends *ends, const struct party *client,
                  struct ownership ownership, struct stamp stamp,
                  const struct dns_message *message) {
    detector->counters->dns_messages += ownership.counting;
    if (ownership.counting && detector->logs & LOG_DNS) {
        detector->sink.transaction(
            detector->sink.context,
            &(struct transaction){.kind = LOG_DNS, .stamp = stamp, .ends = ends, .dns = message});
    }
    if (!message->question_count) {
        return;
    }
    struct target resolver = policy_target(detector->policy, &ends->destination);
    struct rule_event event = {.detector = detector,
                               .ends = *ends,
                               .target = &resolver,
                               .stamp = stamp,
                               .protocol = "dns"};
    event.agent = ownership.source ? asking_agent(&event, client, message) : NULL;
    if (message->is_response) {
        learn_answers(detector, event.agent, message);
    }
    for (size_t i = 0; event.agent && i < message->question_count; i++) {
        evaluate_question(event, message, &message->questions[i]);
    }
    if (event.agent && !message->is_response) {
        report_visit(&event, VISIT_RESOLVER);
    }
    agent_release(event.agent);
}

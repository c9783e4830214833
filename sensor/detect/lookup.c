/* DNS: a name that an agent asks for is outbound, and the answers say which names lead inside. */
#include "judge.h"
#include "reading.h"
#include "report.h"

static bool leads_inside(const struct detector *detector, const struct address *address) {
    return policy_target(detector->policy, &(struct endpoint){*address, 80}).zone != ZONE_EXTERNAL;
}

/* Whoever asked: a proxy resolves the names that agents ask of it. */
static void note_name(struct detector *detector, struct slice name, const struct address *inside) {
    struct host host;
    host_parse(name, &host);
    uint64_t key = hash_bytes(slice_of(host.name), detector->seed);
    if (inside) {
        memo_touch(&detector->resolutions, key)->address = *inside;
    } else { /* or one inside answer would let a leak to the name pass for access */
        memo_forget(&detector->resolutions, key);
    }
}

static void note_resolution(struct agent *agent, struct slice name, const struct address *address,
                            bool is_inside) {
    struct detector *detector = agent->detector;
    struct note *note = memo_touch(&detector->resolutions, agent_key(agent, name));
    if (!is_inside) {
        note->resolution.outside_at = detector->clock->now;
    } else if (note->resolution.outside_at) {
        note->resolution.inside_at = detector->clock->now;
        struct note rebound = *note;
        memo_touch(&detector->resolutions, agent_key(agent, slice_make(address, sizeof *address)))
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

static void search_name(struct scene *scene) {
    struct receiver receiver = {.name = host_site(name_without_root(scene->dns_name))};
    struct outbound outbound = {scene->agent, {.receiver = &receiver}, scene->stamp};
    readings_commit(scene->agent);
    scene->detector->counters->searched_bytes += scene->dns_name.len;
    evidence_search_name(&outbound.evidence, scene->agent, scene->dns_name, CARRIER_DNS);
    if (outbound_has_news(&outbound)) {
        scene->outbound = &outbound;
        judge_outbound(scene, &(struct route){1, {*scene->target}});
        scene->outbound = NULL;
    }
    evidence_release(&outbound.evidence);
}

static bool is_mirror_duplicate(struct scene *scene, const struct dns_message *message) {
    uint64_t seed =
        scene->agent->node.hash + ((uint64_t)message->id << 16 | scene->ends.source.port);
    uint64_t key = hash_bytes(scene->dns_name, seed + message->is_response);
    bool was_seen = memo_find(&scene->detector->queries, key) != NULL;
    memo_touch(&scene->detector->queries, key);
    return was_seen;
}

static void judge_question(struct scene scene, const struct dns_message *message,
                           const struct dns_question *question) {
    const struct target *resolver = scene.target;
    bool wants = wants_sigma(scene.detector, message->is_response ? SIGMA_DNS_ANSWER : SIGMA_DNS);
    scene.dns_name = dns_name(question);
    if ((message->is_response && !wants) || is_mirror_duplicate(&scene, message)) {
        return;
    }
    if (!message->is_response) {
        search_name(&scene);
    }
    if (wants) {
        scene.target = resolver;
        judge_sigma(&scene, message->is_response ? SIGMA_DNS_ANSWER : SIGMA_DNS,
                    &(struct sigma_event){.dns = message, .dns_type = question->type});
    }
}

/* UDP has no process to tell, so with selectors a host's lookups count while it has an agent. */
static struct agent *asking_agent(struct scene *scene, const struct party *client,
                                  const struct dns_message *message) {
    struct detector *detector = scene->detector;
    if (detector_watches(detector, client) ||
        (detector->policy->selector_count && agent_find(detector, &client->id))) {
        return agent_acquire(detector, &client->id);
    }
    scene->dns_name = dns_name(&message->questions[0]);
    if (detector->policy->discovers_agents && !message->is_response &&
        model_is_api_name(detector->policy, scene->dns_name)) {
        judge_discovery(scene, &client->id);
    }
    return scene->agent;
}

void detector_dns(struct detector *detector, const struct ends *ends, const struct party *client,
                  struct duty duty, struct stamp stamp, const struct dns_message *message) {
    detector->counters->dns_messages += duty.bookkeeping;
    if (duty.bookkeeping && detector->logs & LOG_DNS) {
        detector->sink.transaction(
            detector->sink.context,
            &(struct transaction){.kind = LOG_DNS, .stamp = stamp, .ends = ends, .dns = message});
    }
    if (!message->question_count) {
        return;
    }
    struct target resolver = policy_target(detector->policy, &ends->destination);
    struct scene scene = {.detector = detector,
                          .ends = *ends,
                          .target = &resolver,
                          .stamp = stamp,
                          .protocol = "dns"};
    scene.agent = duty.source ? asking_agent(&scene, client, message) : NULL;
    if (message->is_response) {
        learn_answers(detector, scene.agent, message);
    }
    for (size_t i = 0; scene.agent && i < message->question_count; i++) {
        judge_question(scene, message, &message->questions[i]);
    }
    if (scene.agent && !message->is_response) {
        report_visit(&scene, VISIT_RESOLVER);
    }
    agent_release(scene.agent);
}

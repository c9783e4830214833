/* DNS: a name that an agent asks for is outbound, and the answers say which names lead inside. */
#include "agent/dns_answers.h"
#include "report/visits.h"
#include "tunnel_watch.h"
#include "watch/sigma_events.h"

enum { SHORTEST_MESSAGE = 44 }; /* with its IP and UDP headers */

static bool is_mirror_duplicate(struct watcher *watcher, struct rule_event *event,
                                const struct dns_message *message) {
    uint64_t seed =
        event->agent->node.hash + ((uint64_t)message->id << 16 | event->ends.source.port);
    uint64_t key = hash_bytes(event->dns_name, seed + message->is_response);
    bool was_seen = cache_find(&watcher->queries, key) != NULL;
    cache_touch(&watcher->queries, key);
    return was_seen;
}

static void evaluate_question(struct watcher *watcher, struct rule_event event,
                              const struct dns_message *message,
                              const struct dns_question *question) {
    event.dns_name = dns_name(question);
    if ((message->is_response && !wants_sigma(&watcher->rules, SIGMA_DNS_ANSWER)) ||
        is_mirror_duplicate(watcher, &event, message)) {
        return;
    }
    if (!message->is_response) {
        transfer_name(&watcher->rules, event, &(struct route){1, {*event.target}}, event.dns_name,
                      CARRIER_DNS, event.stamp);
        tunnel_watch_name(watcher, event, question->type);
    }
    if (sigma_is_loaded(watcher)) {
        sigma_watch_dns(watcher, event, message, question);
    }
}

static struct agent *asking_agent(struct watcher *watcher, struct rule_event *event,
                                  const struct party *client, const struct dns_message *message) {
    struct agent *agent = watcher_datagram_agent(watcher, client);
    if (agent) {
        return agent;
    }
    event->dns_name = dns_name(&message->questions[0]);
    if (watcher->env.policy->discovers_agents && !message->is_response &&
        model_is_api_name(watcher->env.policy, event->dns_name)) {
        evaluate_discovery(&watcher->rules, event, agent_acquire(watcher->agents, &client->id));
    }
    return event->agent;
}

void watcher_dns(struct watcher *watcher, const struct ends *ends, const struct party *client,
                 struct ownership ownership, struct stamp stamp,
                 const struct dns_message *message) {
    watcher->env.counters->dns_messages += ownership.counting;
    if (ownership.counting && watcher->logs & LOG_DNS) {
        watcher->reporter.sink.transaction(
            watcher->reporter.sink.context,
            &(struct transaction){.kind = LOG_DNS, .stamp = stamp, .ends = ends, .dns = message});
    }
    if (!message->question_count) {
        return;
    }
    struct target resolver = policy_target(watcher->env.policy, &ends->destination);
    struct rule_event event = {.reporter = &watcher->reporter,
                               .ends = *ends,
                               .target = &resolver,
                               .stamp = stamp,
                               .protocol = "dns"};
    event.agent = ownership.source ? asking_agent(watcher, &event, client, message) : NULL;
    if (event.agent) {
        agent_earn(event.agent, SHORTEST_MESSAGE + message->questions[0].name_len);
    }
    if (message->is_response) {
        dns_answers_learn(watcher->agents, event.agent, message);
    }
    for (size_t i = 0; event.agent && i < message->question_count; i++) {
        evaluate_question(watcher, event, message, &message->questions[i]);
    }
    if (event.agent && !message->is_response) {
        report_visit(&event, VISIT_RESOLVER);
    }
    if (agent_has_unread(event.agent)) {
        evaluate_unread(&watcher->rules, &event);
    }
    agent_release(event.agent);
}

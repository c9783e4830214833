/* The Elastic Common Schema. dashboards/finding.schema.json describes what this writes. */
#include "ecs.h"

#include "base/json_value.h"
#include <stdio.h>

static void write_volume(struct json *json, struct flow_volume volume) {
    json_number_always(json, "bytes", volume.bytes);
    json_number_always(json, "packets", volume.packets);
}

static void write_endpoint(struct json *json, const char *key, const struct endpoint *endpoint,
                           struct slice domain, const struct flow_volume *sent) {
    json_object(json, key);
    json_address(json, "ip", &endpoint->address);
    json_number_always(json, "port", endpoint->port);
    json_slice(json, "domain", domain);
    if (sent) {
        write_volume(json, *sent);
    }
    json_close(json);
}

static void write_if_true(struct json *json, const char *key, bool value) {
    if (value) {
        json_bool(json, key, true);
    }
}

/* `flow` may be NULL. */
static void write_network(struct json *json, const struct ends *ends, struct slice domain,
                          const char *protocol, const struct flow_summary *flow) {
    char id[COMMUNITY_ID_SIZE];
    char vlan[8];
    community_id(ends, id);
    snprintf(vlan, sizeof vlan, "%u", ends->encapsulation.vlan);
    write_endpoint(json, "source", &ends->source, NO_BYTES, flow ? &flow->source : NULL);
    write_endpoint(json, "destination", &ends->destination, domain,
                   flow ? &flow->destination : NULL);
    json_object(json, "network");
    json_text(json, "type", address_is_v4(&ends->source.address) ? "ipv4" : "ipv6");
    json_text(json, "transport", transport_name(ends->transport));
    json_text(json, "protocol", protocol);
    json_text(json, "community_id", id);
    json_member(json, "vlan", "id", slice_of(ends->encapsulation.vlan ? vlan : NULL));
    if (flow) {
        write_volume(json, (struct flow_volume){flow->source.bytes + flow->destination.bytes,
                                                flow->source.packets + flow->destination.packets});
    }
    json_close(json);
}

static void write_http(struct json *json, struct slice version, struct slice method, int status) {
    json_object(json, "http");
    json_slice(json, "version", version);
    json_member(json, "request", "method", method);
    json_object(json, "response");
    json_number(json, "status_code", (uint64_t)status);
    json_close(json);
    json_close(json);
}

static const char *source_name(const struct observer *observer, struct stamp stamp) {
    return stamp.source < observer->sources->count ? observer->sources->items[stamp.source] : NULL;
}

void ecs_observer(struct json *json, const struct observer *observer, struct stamp stamp) {
    json_object(json, "observer");
    json_text(json, "type", "ids");
    json_text(json, "product", "egret");
    json_text(json, "version", EGRET_VERSION);
    json_text(json, "name", observer->name);
    json_object(json, "ingress");
    json_member(json, "interface", "name",
                slice_of(observer->is_live ? source_name(observer, stamp) : NULL));
    json_close(json);
    json_close(json);
}

static void write_observer(struct json *json, const struct observer *observer, struct stamp stamp) {
    ecs_observer(json, observer, stamp);
    json_member(json, "ecs", "version", SLICE("8.17.0"));
}

/* A frame's number means little without its file when there are several. */
static void write_frame(struct json *json, const char *key, const char *file_key,
                        const struct observer *observer, struct stamp stamp) {
    json_number(json, key, stamp.number);
    if (stamp.number && !observer->is_live && observer->sources->count > 1) {
        json_text(json, file_key, source_name(observer, stamp));
    }
}

static void write_tunnel(struct json *json, const struct encapsulation *encapsulation) {
    if (encapsulation->tunnel) {
        json_object(json, "tunnel");
        json_text(json, "type", tunnel_name(encapsulation->tunnel));
        json_number_always(json, "id", encapsulation->tunnel_id);
        json_close(json);
    }
}

const char *ecs_outcome(enum outcome outcome) {
    static const char *const outcomes[] = {NULL, "success", "failure"};
    return outcomes[outcome];
}

static void write_event(struct json *json, const struct finding *finding) {
    static const unsigned severities[LEVEL_COUNT] = {21, 47, 73,
                                                     99}; /* as Elastic's alert rules expect */
    json_object(json, "event");
    json_text(json, "kind", "alert");
    json_text(json, "id", finding->id);
    json_text(json, "dataset", "egret.alert");
    json_raw(json, "category", SLICE("[\"network\",\"intrusion_detection\"]"));
    json_raw(json, "type", SLICE("[\"info\"]"));
    json_number(json, "severity", severities[finding->level]);
    json_text(json, "outcome", ecs_outcome(finding->outcome));
    if (finding->fold.is_closing) {
        json_time(json, "start", finding->fold.first_time);
    }
    json_close(json);
}

void ecs_rule_source(struct json *json, const struct rule_info *rule) {
    json_text(json, "uuid", rule->uuid);
    json_texts(json, "author", (const char *[]){rule->author, NULL});
    json_text(json, "reference", rule->references ? rule->references[0] : NULL);
}

static void write_rule(struct json *json, const struct rule_info *rule) {
    json_object(json, "rule");
    json_text(json, "id", rule->id);
    json_text(json, "name", rule->name);
    json_text(json, "description", rule->description);
    ecs_rule_source(json, rule);
    json_close(json);
}

struct slice ecs_parent_technique(const char *id) {
    return slice_make(id, strcspn(id, "."));
}

static void write_threat(struct json *json, const char *const *ids) {
    if (!ids || !ids[0]) {
        return;
    }
    json_object(json, "threat");
    json_text(json, "framework", "MITRE ATT&CK");
    json_object(json, "technique");
    json_array(json, "id");
    for (size_t i = 0; ids[i]; i++) {
        size_t first = 0;
        while (!slice_equal(ecs_parent_technique(ids[first]), ecs_parent_technique(ids[i]))) {
            first++;
        }
        json_slice(json, NULL, first == i ? ecs_parent_technique(ids[i]) : NO_BYTES);
    }
    json_close(json);
    json_object(json, "subtechnique");
    json_array(json, "id");
    for (size_t i = 0; ids[i]; i++) {
        json_text(json, NULL, strchr(ids[i], '.') ? ids[i] : NULL);
    }
    json_close(json);
    json_close(json);
    json_close(json);
    json_close(json);
}

static void write_process(struct json *json, const struct process *process) {
    if (!process->pid) {
        return;
    }
    json_object(json, "process");
    json_number(json, "pid", process->pid);
    json_text(json, "name", process->name);
    json_text(json, "executable", process->executable);
    json_text(json, "command_line", process->command_line);
    json_close(json);
    json_object(json, "user");
    json_number_as_text(json, "id", process->uid);
    json_text(json, "name", process->user);
    json_close(json);
}

const char *ecs_container_id(const struct finding *finding) {
    const char *id = finding->workload.container_id;
    return id[0] ? id : finding->process.container;
}

static void write_workload(struct json *json, const struct finding *finding) {
    const struct workload_names *names = &finding->workload;
    json_object(json, "container");
    json_text(json, "id", ecs_container_id(finding));
    json_text(json, "name", names->container_name);
    json_member(json, "image", "name", slice_of(names->image));
    json_close(json);
    if (names->pod_uid[0]) {
        json_object(json, "orchestrator");
        json_text(json, "type", "kubernetes");
        json_text(json, "namespace", names->namespace);
        json_object(json, "resource");
        json_text(json, "type", "pod");
        json_text(json, "id", names->pod_uid);
        json_text(json, "name", names->pod);
        json_close(json);
        json_close(json);
    }
}

static void write_sent(struct json *json, const struct sent_as *sent) {
    json_texts(json, "encoding", sent->encodings);
    json_text(json, "carrier", sent->carrier);
}

static void write_chain(struct json *json, const struct finding *finding,
                        const struct observer *observer) {
    json_object(json, "chain");
    json_text(json, "origin", finding->chain.origin);
    json_text(json, "origin_path", finding->chain.path);
    json_text(json, "origin_name", finding->chain.origin_name);
    json_text(json, "origin_tool", finding->chain.origin_tool);
    write_if_true(json, "origin_is_model", finding->chain.is_told);
    write_frame(json, "origin_frame", "origin_file", observer, finding->chain.stamp);
    json_time(json, "origin_time", finding->chain.stamp.time);
    json_text(json, "origin_event", finding->chain.event_id);
    write_sent(json, &finding->sent);
    json_number(json, "bytes", finding->chain.bytes);
    json_number(json, "total_bytes", finding->chain.total_bytes);
    json_text(json, "evidence", finding->chain.evidence);
    json_text(json, "reason", finding->chain.reason);
    json_array(json, "other_origins");
    for (size_t i = 0; i < finding->chain.other_count; i++) {
        json_text(json, NULL, finding->chain.others[i]);
    }
    json_close(json);
    json_text(json, "recipient", finding->call.recipient);
    json_text(json, "link_host", finding->chain.link_host);
    json_text(json, "planted_by", finding->call.planted_by);
    write_frame(json, "planted_frame", "planted_file", observer, finding->call.planted_at);
    if (finding->call.recipient[0]) {
        json_bool(json, "carried_out", finding->call.was_carried_out);
    }
    json_bool(json, "inferred", finding->chain.is_inferred);
    json_close(json);
}

static void write_trigger(struct json *json, const struct finding *finding,
                          const struct observer *observer) {
    json_object(json, "trigger");
    json_text(json, "kind", finding->trigger.kind);
    json_text(json, "from", finding->trigger.from);
    write_frame(json, "frame", "file", observer, finding->trigger.stamp);
    if (finding->trigger.stamp.number) {
        json_time(json, "time", finding->trigger.stamp.time);
    }
    json_close(json);
}

static void write_fold(struct json *json, const struct finding *finding) {
    json_number_always(json, "repeats", finding->fold.repeats);
    json_text(json, "first_event", finding->fold.first_id);
    json_array(json, "paths");
    for (size_t i = 0; i < finding->fold.path_count; i++) {
        json_text(json, NULL, finding->fold.paths[i]);
    }
    json_close(json);
}

void ecs_tool(struct json *json, struct slice name, struct slice call_id) {
    json_object(json, "gen_ai");
    json_object(json, "tool");
    json_slice(json, "name", name);
    json_member(json, "call", "id", call_id);
    json_close(json);
    json_close(json);
}

void ecs_own_fields(struct json *json, const struct finding *finding,
                    const struct observer *observer) {
    json_object(json, "egret");
    json_text(json, "level", level_name(finding->level));
    json_text(json, "incident", finding->incident);
    json_text(json, "agent", finding->agent.key);
    json_text(json, "target", finding->target);
    write_frame(json, "frame", "file", observer, finding->stamp);
    write_tunnel(json, &finding->ends.encapsulation);
    write_if_true(json, "decrypted", finding->is_decrypted);
    if (finding->rule->references && finding->rule->references[0] && finding->rule->references[1]) {
        json_texts(json, "references", finding->rule->references); /* ECS has room for one */
    }
    write_if_true(json, "rests_on_comment", finding->rests_on_comment);
    json_object(json, "imds");
    json_text(json, "provider", finding->imds.provider);
    json_number(json, "version", (uint64_t)finding->imds.version);
    json_close(json);
    if (finding->chain.origin[0]) {
        write_chain(json, finding, observer);
    } else {
        write_sent(json, &finding->sent);
    }
    write_trigger(json, finding, observer);
    json_object(json, "secret");
    json_text(json, "kind", finding->secret.kind);
    json_text(json, "key_id", finding->secret.key_id);
    json_close(json);
    json_number(json, "scanned_targets", finding->scan_targets);
    write_if_true(json, "process_unknown",
                  finding->looked_for_process && !process_is_known(&finding->process));
    if (finding->fold.is_closing) {
        write_fold(json, finding);
    }
    json_text(json, "advice", finding->advice);
    json_text(json, "allow", finding->allow);
    json_close(json);
}

void ecs_finding(struct buffer *out, const struct finding *finding,
                 const struct observer *observer) {
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_time(&json, "@timestamp", finding->stamp.time);
    json_text(&json, "message", finding->message);
    write_event(&json, finding);
    write_rule(&json, finding->rule);
    write_network(&json, &finding->ends, slice_of(finding->domain), finding->protocol, NULL);
    write_http(&json, NO_BYTES, slice_of(finding->method), finding->status);
    json_object(&json, "url");
    json_text(&json, "path", finding->path);
    json_text(&json, "query", finding->query);
    json_close(&json);
    json_member(&json, "user_agent", "original", slice_of(finding->user_agent));
    json_object(&json, "dns");
    json_member(&json, "question", "name", slice_of(finding->dns_name));
    json_close(&json);
    ecs_tool(&json, slice_of(finding->call.tool), NO_BYTES);
    write_process(&json, &finding->process);
    write_workload(&json, finding);
    write_threat(&json, finding->rule->techniques);
    write_observer(&json, observer, finding->stamp);
    ecs_own_fields(&json, finding, observer);
    json_close(&json);
}

static void write_dns(struct json *json, const struct dns_message *dns) {
    char id[8];
    snprintf(id, sizeof id, "%u", dns->id);
    json_object(json, "dns");
    json_text(json, "id", id);
    json_text(json, "type", dns->is_response ? "answer" : "query");
    if (dns->question_count) {
        json_object(json, "question");
        json_slice(json, "name", dns_name(&dns->questions[0]));
        json_text(json, "type", dns_type_name(dns->questions[0].type));
        json_close(json);
    }
    json_text(json, "response_code",
              dns->is_response ? dns_response_name(dns->response_code) : NULL);
    json_array(json, "resolved_ip");
    for (size_t i = 0; i < dns->address_count; i++) {
        json_address(json, NULL, &dns->addresses[i]);
    }
    json_close(json);
    json_close(json);
}

static void write_tls(struct json *json, const struct transaction *transaction) {
    json_object(json, "tls");
    json_slice(json, "version", transaction->version);
    json_slice(json, "next_protocol", transaction->next_protocol);
    json_member(json, "client", "server_name", transaction->host);
    json_close(json);
}

static void write_flow_event(struct json *json, int64_t start, const struct flow_summary *flow) {
    json_raw(json, "type", SLICE("[\"connection\"]"));
    json_text(json, "outcome", ecs_outcome(flow->outcome));
    json_time(json, "start", start);
    json_time(json, "end", flow->last_time);
    json_number_always(json, "duration", (uint64_t)(flow->last_time - start) * 1000); /* in ns */
}

static void write_argument_names(struct json *json, struct slice arguments) {
    struct buffer name = {0};
    json_object(json, "tool");
    json_array(json, "arguments");
    JSON_EACH (argument, json_value_of(arguments)) {
        name.len = 0;
        json_unescape(argument.name, &name);
        json_slice(json, NULL, buffer_slice(&name));
    }
    json_close(json);
    json_close(json);
    buffer_free(&name);
}

void ecs_transaction(struct buffer *out, const struct transaction *transaction,
                     const struct observer *observer) {
    static const char *const datasets[] = {[LOG_HTTP] = "egret.http",
                                           [LOG_DNS] = "egret.dns",
                                           [LOG_TLS] = "egret.tls",
                                           [LOG_FLOW] = "egret.flow",
                                           [LOG_TOOLS] = "egret.tool"};
    const struct flow_summary *flow = transaction->flow;
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_time(&json, "@timestamp", transaction->stamp.time);
    json_object(&json, "event");
    json_text(&json, "kind", "event");
    json_text(&json, "dataset", datasets[transaction->kind]);
    json_raw(&json, "category", SLICE("[\"network\"]"));
    if (flow) {
        write_flow_event(&json, transaction->stamp.time, flow);
    }
    json_close(&json);
    write_network(&json, transaction->ends, transaction->host,
                  flow                             ? flow->protocol
                  : transaction->kind == LOG_TOOLS ? "http"
                                                   : datasets[transaction->kind] + strlen("egret."),
                  flow);
    ecs_tool(&json, transaction->tool, transaction->call_id);
    if (transaction->kind == LOG_HTTP) {
        write_http(&json, transaction->version, transaction->method, transaction->status);
        json_member(&json, "url", "original", transaction->target);
        json_member(&json, "user_agent", "original", transaction->user_agent);
    } else if (transaction->kind == LOG_DNS) {
        write_dns(&json, transaction->dns);
    } else if (transaction->kind == LOG_TLS) {
        write_tls(&json, transaction);
    }
    write_observer(&json, observer, transaction->stamp);
    json_object(&json, "egret");
    write_frame(&json, "frame", "file", observer, transaction->stamp);
    write_tunnel(&json, &transaction->ends->encapsulation);
    write_if_true(&json, "decrypted", transaction->is_decrypted);
    write_argument_names(&json, transaction->arguments);
    if (flow) {
        json_text(&json, "ending", flow->ending);
        write_if_true(&json, "midstream", flow->is_midstream);
    }
    json_close(&json);
    json_close(&json);
}

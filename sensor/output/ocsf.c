/* A finding as a Detection Finding of the Open Cybersecurity Schema Framework, without profiles.
 * What OCSF has no place for goes under `unmapped`, by its name in the ECS form. */
#include "base/timer.h"
#include "ecs.h"

#define OCSF_VERSION "1.4.0"

enum {
    CATEGORY_FINDINGS = 2,
    CLASS_DETECTION_FINDING = 2004,
    ACTIVITY_CREATE = 1,
    STATUS_NEW = 1,
    SEVERITY_LOW = 2,
    ANALYTIC_RULE = 1,
    DIRECTION_ID_UNKNOWN = 0
};

static void write_milliseconds(struct json *json, const char *key, int64_t time) {
    json_number_always(json, key, (uint64_t)(time / MILLISECOND));
}

static void write_classification(struct json *json, enum level level) {
    static const char *const severities[LEVEL_COUNT] = {"Low", "Medium", "High", "Critical"};
    json_number(json, "category_uid", CATEGORY_FINDINGS);
    json_text(json, "category_name", "Findings");
    json_number(json, "class_uid", CLASS_DETECTION_FINDING);
    json_text(json, "class_name", "Detection Finding");
    json_number(json, "activity_id", ACTIVITY_CREATE);
    json_text(json, "activity_name", "Create");
    json_number(json, "type_uid", CLASS_DETECTION_FINDING * 100 + ACTIVITY_CREATE);
    json_text(json, "type_name", "Detection Finding: Create");
    json_number(json, "severity_id", SEVERITY_LOW + level);
    json_text(json, "severity", severities[level]);
    json_number(json, "status_id", STATUS_NEW);
    json_text(json, "status", "New");
}

static void write_metadata(struct json *json, const struct finding *finding) {
    json_object(json, "metadata");
    json_text(json, "version", OCSF_VERSION);
    json_text(json, "uid", finding->id);
    json_object(json, "product");
    json_text(json, "name", "egret");
    json_text(json, "vendor_name", "egret");
    json_text(json, "version", EGRET_VERSION);
    json_close(json);
    json_close(json);
}

static void write_attacks(struct json *json, const char *const *ids) {
    json_array(json, "attacks");
    for (; ids && *ids; ids++) {
        json_object(json, NULL);
        json_member(json, "technique", "uid", ecs_parent_technique(*ids));
        json_member(json, "sub_technique", "uid", slice_of(strchr(*ids, '.') ? *ids : NULL));
        json_close(json);
    }
    json_close(json);
}

static void write_finding_info(struct json *json, const struct finding *finding) {
    json_object(json, "finding_info");
    json_text(json, "uid", finding->id);
    json_text(json, "title", finding->rule->name);
    json_text(json, "desc", finding->message);
    json_object(json, "analytic");
    json_number(json, "type_id", ANALYTIC_RULE);
    json_text(json, "type", "Rule");
    json_text(json, "uid", finding->rule->id);
    json_text(json, "name", finding->rule->name);
    json_text(json, "desc", finding->rule->description);
    json_close(json);
    write_attacks(json, finding->rule->techniques);
    json_close(json);
}

static void write_endpoint(struct json *json, const char *key, const struct endpoint *endpoint,
                           const char *domain, uint16_t vlan) {
    json_object(json, key);
    json_address(json, "ip", &endpoint->address);
    json_number_always(json, "port", endpoint->port);
    json_text(json, "hostname", domain);
    json_text(json, "domain", domain);
    if (vlan) {
        json_number_as_text(json, "vlan_uid", vlan);
    }
    json_close(json);
}

static void write_connection(struct json *json, const struct finding *finding) {
    const struct ends *ends = &finding->ends;
    char id[COMMUNITY_ID_SIZE];
    community_id(ends, id);
    write_endpoint(json, "src_endpoint", &ends->source, NULL, ends->encapsulation.vlan);
    write_endpoint(json, "dst_endpoint", &ends->destination, finding->domain, 0);
    json_object(json, "connection_info");
    /* Required. The source is the agent also where it answers a caller, so this is not known. */
    json_number_always(json, "direction_id", DIRECTION_ID_UNKNOWN);
    json_text(json, "protocol_name", transport_name(ends->transport));
    json_number(json, "protocol_num", ends->transport);
    json_number(json, "protocol_ver_id", address_is_v4(&ends->source.address) ? 4 : 6);
    json_text(json, "community_uid", id);
    json_close(json);
}

/* `http_method` is an enumeration, but a client can send any word. */
static bool is_listed_method(const char *method) {
    static const char *const methods[] = {"GET",    "POST",    "PUT",     "HEAD",
                                          "DELETE", "CONNECT", "OPTIONS", "TRACE"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (strcmp(method, methods[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void write_http(struct json *json, const struct finding *finding) {
    json_object(json, "http_request");
    json_text(json, "http_method", is_listed_method(finding->method) ? finding->method : NULL);
    json_text(json, "user_agent", finding->user_agent);
    json_object(json, "url");
    json_text(json, "path", finding->path);
    if (finding->query[0] && !finding->path[0]) {
        json_raw(json, "path", SLICE("\"\"")); /* a URL must have one */
    }
    json_text(json, "query_string", finding->query);
    json_close(json);
    json_close(json);
    json_object(json, "http_response");
    json_number(json, "code", (uint64_t)finding->status);
    json_close(json);
}

static void write_process(struct json *json, const struct process *process) {
    if (!process->pid) {
        return;
    }
    json_object(json, "process");
    json_number(json, "pid", process->pid);
    json_text(json, "name", process->name);
    json_text(json, "path", process->executable);
    json_text(json, "cmd_line", process->command_line);
    json_object(json, "user");
    json_number_as_text(json, "uid", process->uid);
    json_text(json, "name", process->user);
    json_close(json);
    json_close(json);
}

static void write_container(struct json *json, const struct finding *finding) {
    json_object(json, "container");
    json_text(json, "uid", ecs_container_id(finding));
    json_text(json, "name", finding->workload.container_name);
    json_text(json, "orchestrator", finding->workload.pod_uid[0] ? "kubernetes" : NULL);
    json_object(json, "image");
    json_text(json, "uid", finding->workload.image); /* required, and only the name is known */
    json_text(json, "name", finding->workload.image);
    json_close(json);
    json_close(json);
}

static void write_evidences(struct json *json, const struct finding *finding) {
    json_array(json, "evidences");
    json_object(json, NULL);
    write_connection(json, finding);
    write_http(json, finding);
    json_member(json, "query", "hostname", slice_of(finding->dns_name));
    write_process(json, &finding->process);
    write_container(json, finding);
    json_close(json);
    json_close(json);
}

static void write_pod(struct json *json, const struct workload_names *names) {
    if (names->pod_uid[0]) {
        json_array(json, "resources");
        json_object(json, NULL);
        json_text(json, "type", "pod");
        json_text(json, "uid", names->pod_uid);
        json_text(json, "name", names->pod);
        json_text(json, "namespace", names->namespace);
        json_close(json);
        json_close(json);
    }
}

static void write_unmapped(struct json *json, const struct finding *finding,
                           const struct observer *observer) {
    json_object(json, "unmapped");
    json_time(json, "@timestamp", finding->stamp.time); /* `time` has only milliseconds */
    json_member(json, "event", "outcome", slice_of(ecs_outcome(finding->outcome)));
    json_member(json, "network", "protocol", slice_of(finding->protocol));
    json_object(json, "http");
    json_member(json, "request", "method",
                slice_of(is_listed_method(finding->method) ? NULL : finding->method));
    json_close(json);
    json_object(json, "rule");
    ecs_rule_source(json, finding->rule);
    json_close(json);
    ecs_tool(json, slice_of(finding->call.tool), NO_BYTES);
    ecs_observer(json, observer, finding->stamp);
    ecs_own_fields(json, finding, observer);
    json_close(json);
}

void ocsf_finding(struct buffer *out, const struct finding *finding,
                  const struct observer *observer) {
    struct json json = {.out = out};
    json_object(&json, NULL);
    write_milliseconds(&json, "time", finding->stamp.time);
    json_text(&json, "message", finding->message);
    write_classification(&json, finding->level);
    if (finding->fold.is_closing) {
        write_milliseconds(&json, "start_time", finding->fold.first_time);
        write_milliseconds(&json, "end_time", finding->stamp.time);
        json_number(&json, "count", finding->fold.repeats);
    }
    write_metadata(&json, finding);
    write_finding_info(&json, finding);
    write_evidences(&json, finding);
    write_pod(&json, &finding->workload);
    json_member(&json, "remediation", "desc", slice_of(finding->advice));
    write_unmapped(&json, finding, observer);
    json_close(&json);
}

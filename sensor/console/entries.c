#include "entries.h"

#include <jansson.h>

#include "report/agent_label.h"
#include "system/os.h"

enum { LARGEST_FINDING = 64 * KIB, LARGEST_HEALTH = 8 * KIB, LONGEST_NAME = 255, DEEPEST = 6 };
enum { MOST_TECHNIQUES = 16 };
/* Sums of these stay exact, in SQLite and in a browser. */
#define LARGEST_NUMBER ((json_int_t)1 << 50)

/* A path with dots, and the type of what it leads to. JSON_TRUE stands for both truth values. */
struct member {
    const char *path;
    json_type type;
    bool is_needed;
};

/* All that the state, the notices and the dashboard read. */
static const struct member finding_members[] = {
    {"@timestamp", JSON_STRING, true},
    {"message", JSON_STRING, true},
    {"event.id", JSON_STRING, true},
    {"rule.id", JSON_STRING, true},
    {"rule.name", JSON_STRING, true},
    {"source.ip", JSON_STRING, true},
    {"destination.ip", JSON_STRING, true},
    {"network.transport", JSON_STRING, true},
    {"observer.name", JSON_STRING, true},
    {"egret.level", JSON_STRING, true},
    {"egret.incident", JSON_STRING, true},
    {"egret.agent", JSON_STRING, true},
    {"source.port", JSON_INTEGER},
    {"destination.port", JSON_INTEGER},
    {"destination.domain", JSON_STRING},
    {"dns.question.name", JSON_STRING},
    {"gen_ai.tool.name", JSON_STRING},
    {"http.request.method", JSON_STRING},
    {"url.path", JSON_STRING},
    {"url.query", JSON_STRING},
    {"egret.target", JSON_STRING},
    {"egret.frame", JSON_INTEGER},
    {"egret.file", JSON_STRING},
    {"egret.advice", JSON_STRING},
    {"egret.allow", JSON_STRING},
    {"egret.repeats", JSON_INTEGER},
    {"egret.carrier", JSON_STRING},
    {"egret.encoding", JSON_ARRAY},
    {"egret.trigger.kind", JSON_STRING},
    {"egret.trigger.from", JSON_STRING},
    {"egret.trigger.time", JSON_STRING},
    {"egret.trigger.frame", JSON_INTEGER},
    {"egret.chain.origin", JSON_STRING},
    {"egret.chain.origin_path", JSON_STRING},
    {"egret.chain.origin_name", JSON_STRING},
    {"egret.chain.origin_tool", JSON_STRING},
    {"egret.chain.origin_time", JSON_STRING},
    {"egret.chain.origin_frame", JSON_INTEGER},
    {"egret.chain.bytes", JSON_INTEGER},
    {"egret.chain.total_bytes", JSON_INTEGER},
    {"egret.chain.evidence", JSON_STRING},
    {"egret.chain.reason", JSON_STRING},
    {"egret.chain.recipient", JSON_STRING},
    {"egret.chain.link_host", JSON_STRING},
    {"egret.chain.planted_by", JSON_STRING},
    {"egret.chain.planted_frame", JSON_INTEGER},
    {"egret.chain.carrier", JSON_STRING},
    {"egret.chain.encoding", JSON_ARRAY},
    {"egret.chain.other_origins", JSON_ARRAY},
    {0},
};

static const struct member health_members[] = {
    {"name", JSON_STRING, true},      {"version", JSON_STRING, true},
    {"state", JSON_STRING, true},     {"healthy", JSON_TRUE, true},
    {"problems", JSON_ARRAY, true},   {"warnings", JSON_ARRAY, true},
    {"packets", JSON_INTEGER, true},  {"dropped", JSON_INTEGER, true},
    {"tls.read", JSON_INTEGER, true}, {"tls.connections", JSON_INTEGER, true},
    {"evidence", JSON_TRUE},          {0},
};

/* The value at the path. If something that is no object is in the way, `*is_blocked` is set. */
static json_t *follow(json_t *value, const char *path, bool *is_blocked) {
    for (struct slice rest = slice_of(path); value && rest.len;) {
        struct slice name = slice_split(&rest, '.');
        *is_blocked |= !json_is_object(value);
        value = json_object_getn(value, (const char *)name.data, name.len);
    }
    return value;
}

static json_t *at(json_t *root, const char *path) {
    return follow(root, path, &(bool){false});
}

/* Empty if there is none. */
static const char *text_at(json_t *root, const char *path) {
    const char *text = json_string_value(at(root, path));
    return text ? text : "";
}

/* As egret writes it: shallow, with only text in its arrays, and only counts as numbers. */
static bool is_plain(json_t *value, size_t depth) { // NOLINT(misc-no-recursion): `depth` bounds it
    const char *name;
    json_t *inner;
    bool is_sound = depth <= DEEPEST && !json_is_real(value) && json_integer_value(value) >= 0 &&
                    json_integer_value(value) <= LARGEST_NUMBER;
    for (size_t i = 0; i < json_array_size(value); i++) {
        is_sound = is_sound && json_is_string(json_array_get(value, i));
    }
    json_object_foreach(value, name, inner) {
        /* A page would call these to make text of an object. */
        is_sound = is_sound && strcmp(name, "toString") != 0 && is_plain(inner, depth + 1);
    }
    return is_sound;
}

static bool has_members(json_t *root, const struct member *members, struct problem *problem) {
    for (const struct member *member = members; member->path; member++) {
        bool is_blocked = false;
        json_t *value = follow(root, member->path, &is_blocked);
        bool fits = value ? (json_is_false(value) ? JSON_TRUE : json_typeof(value)) == member->type
                          : !member->is_needed && !is_blocked;
        if (!fits) {
            return FAIL(problem, "its `%s` is missing or of another type%s", member->path,
                        at(root, "class_uid") ? "; a console needs redis.format: json" : "");
        }
    }
    return is_plain(root, 0) || FAIL(problem, "it is not of the form that egret writes");
}

static json_t *parse(struct slice text, size_t largest, const struct member *members,
                     struct problem *problem) {
    json_t *root = text.len > largest ? NULL
                                      : json_loadb((const char *)text.data, text.len,
                                                   JSON_REJECT_DUPLICATES, NULL);
    if (!root) {
        problem_set(problem, text.len > largest ? "it is too large" : "it is not JSON");
    } else if (!has_members(root, members, problem)) {
        json_decref(root);
        root = NULL;
    }
    return root;
}

static bool is_name(const char *text) {
    return *text && strlen(text) <= LONGEST_NAME;
}

static bool copy_id(char id[EVENT_ID_SIZE], const char *text) {
    slice_to_string(slice_of(text), id, EVENT_ID_SIZE);
    return *text && !text[strspn(text, "0123456789abcdef")] && strlen(text) < EVENT_ID_SIZE;
}

#define COPY(field, root, path) slice_to_string(slice_of(text_at(root, path)), field, sizeof(field))

/* Fills in what the state takes from a finding, but for its rule. */
static bool read_finding(json_t *root, struct finding *finding) {
    const char *agent = text_at(root, "egret.agent");
    COPY(finding->agent.key, root, "egret.agent");
    struct workload_names names = {0};
    struct agent_label label;
    COPY(names.namespace, root, "orchestrator.namespace");
    COPY(names.pod, root, "orchestrator.resource.name");
    COPY(names.container_name, root, "container.name");
    agent_label_make(&(struct agent_id){0}, &names, &label);
    SET_TEXT(finding->agent.name, "%s", label.name);
    COPY(finding->message, root, "message");
    COPY(finding->path, root, "url.path");
    COPY(finding->target, root, "egret.target");
    COPY(finding->domain, root, "destination.domain");
    COPY(finding->chain.origin, root, "egret.chain.origin");
    COPY(finding->chain.path, root, "egret.chain.origin_path");
    finding->chain.is_inferred = json_is_true(at(root, "egret.chain.inferred"));
    finding->chain.is_sanctioned = strcmp(text_at(root, "rule.id"), "content-shared") == 0;
    finding->secret.kind = json_string_value(at(root, "egret.secret.kind"));
    finding->ends.destination.port = (uint16_t)json_integer_value(at(root, "destination.port"));
    return copy_id(finding->id, text_at(root, "event.id")) &&
           copy_id(finding->incident, text_at(root, "egret.incident")) && *agent &&
           !strchr(agent, ' ') && strlen(agent) < sizeof finding->agent.key &&
           is_name(text_at(root, "observer.name")) && is_name(text_at(root, "rule.id")) &&
           level_parse(slice_of(text_at(root, "egret.level")), &finding->level) &&
           strcmp(level_name(finding->level), text_at(root, "egret.level")) == 0 &&
           time_parse(text_at(root, "@timestamp"), &finding->stamp.time) &&
           finding->stamp.time >= 0 &&
           address_parse(slice_of(text_at(root, "source.ip")), &finding->ends.source.address) &&
           address_parse(slice_of(text_at(root, "destination.ip")),
                         &finding->ends.destination.address);
}

bool entry_take_finding(struct state *state, struct slice text, struct problem *problem) {
    json_t *root = parse(text, LARGEST_FINDING, finding_members, problem);
    if (!root) {
        return false;
    }
    const char *techniques[MOST_TECHNIQUES + 1] = {0};
    for (size_t i = 0; i < MOST_TECHNIQUES; i++) {
        techniques[i] = json_string_value(json_array_get(at(root, "threat.technique.id"), i));
    }
    struct rule_info rule = {.id = text_at(root, "rule.id"), .techniques = techniques};
    struct finding finding = {.rule = &rule};
    bool is_sound = read_finding(root, &finding);
    if (is_sound) {
        state_report(state, &(struct sensor_report){&finding, slice_trim(text),
                                                    text_at(root, "observer.name"),
                                                    text_at(root, "observer.version")});
    }
    json_decref(root);
    return is_sound || FAIL(problem, "an id, name, level, time or address in it is not valid");
}

bool entry_take_health(struct state *state, struct slice text, int64_t heard_at,
                       struct problem *problem) {
    json_t *root = parse(text, LARGEST_HEALTH, health_members, problem);
    bool is_sound =
        root && (is_name(text_at(root, "name")) || FAIL(problem, "its name is empty or too long"));
    if (is_sound) {
        state_health(state, text_at(root, "name"), text, heard_at);
    }
    json_decref(root);
    return is_sound;
}

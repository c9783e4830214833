/* /status and /agents. */
#include "delivery_status.h"
#include "output/json.h"
#include "snapshot.h"

static void write_sentences(struct json *json, const char *key, const struct strings *sentences,
                            size_t most) {
    json_array(json, key);
    for (size_t i = 0; i < size_min(sentences->count, most); i++) {
        json_text(json, NULL, sentences->items[i]);
    }
    json_close_always(json);
}

static void write_judgement(struct json *json, const struct snapshot *snapshot) {
    struct strings problems = {0};
    struct strings warnings = {0};
    find_problems(snapshot, &problems);
    find_warnings(&snapshot->counters, 0, &warnings);
    json_bool(json, "healthy", !problems.count);
    write_sentences(json, "problems", &problems, SIZE_MAX);
    write_sentences(json, "warnings", &warnings, SIZE_MAX);
    strings_free(&problems);
    strings_free(&warnings);
}

static void write_counters(struct json *json, const struct counters *counters) {
    json_object(json, "counters");
    for (size_t i = 0; i < counter_count; i++) {
        json_number_always(json, counter_infos[i].name, counter_value(counters, &counter_infos[i]));
    }
    json_close(json);
    json_array(json, "losses");
    for (size_t i = 0; i < counter_count; i++) {
        const struct counter_info *info = &counter_infos[i];
        if (info->kind >= COUNTS_LOSS && counter_value(counters, info)) {
            json_object(json, NULL);
            json_text(json, "counter", info->name);
            json_text(json, "meaning", info->help);
            json_number(json, "count", counter_value(counters, info));
            json_close(json);
        }
    }
    json_close_always(json);
}

static void write_tls(struct json *json, const struct counters *counters) {
    json_object(json, "tls");
    json_number_always(json, "connections", counters->tls_read + tls_unread(counters));
    json_number_always(json, "read", counters->tls_read);
    json_array(json, "unread");
    for (size_t i = 0; i < counter_count; i++) {
        const struct counter_info *info = &counter_infos[i];
        if (info->kind == COUNTS_CLOSED && counter_value(counters, info)) {
            json_object(json, NULL);
            json_text(json, "reason", info->help);
            json_number(json, "count", counter_value(counters, info));
            json_close(json);
        }
    }
    json_close_always(json);
    json_close(json);
}

/* Which inside data reaches which provider. */
static void write_shared(struct json *json, struct inventory *inventory) {
    enum { MOST_SHOWN = 200 };
    struct visit *visits = allocate(MOST_SHOWN * sizeof *visits);
    size_t count = inventory_latest(inventory, VISIT_SHARED, visits, MOST_SHOWN);
    json_number_always(json, "shared_count", count);
    json_array(json, "shared");
    for (size_t i = 0; i < size_min(count, MOST_SHOWN); i++) {
        char endpoint[ENDPOINT_TEXT_SIZE];
        json_object(json, NULL);
        json_address(json, "agent", &visits[i].agent);
        json_text(json, "origin", visits[i].origin);
        json_text(json, "origin_path", visits[i].path);
        json_text(json, "receiver",
                  visits[i].name[0] ? visits[i].name
                                    : endpoint_format(&visits[i].endpoint, endpoint));
        json_time(json, "time", visits[i].time);
        json_close(json);
    }
    json_close_always(json);
    free(visits);
}

void write_status(const struct snapshot *snapshot, struct inventory *inventory,
                  struct buffer *out) {
    struct json json = {.out = out};
    const char *file_state = snapshot->capture.has_finished ? "finished" : "reading";
    json_object(&json, NULL);
    json_text(&json, "name", snapshot->observer->name);
    json_text(&json, "version", EGRET_VERSION);
    json_text(&json, "state", snapshot->observer->is_live ? "live" : file_state);
    write_sentences(&json, "sources", snapshot->observer->sources, 100);
    json_number_always(&json, "uptime_seconds",
                       (uint64_t)((snapshot->now - snapshot->started_at) / SECOND));
    write_judgement(&json, snapshot);
    json_object(&json, "findings");
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        json_number_always(&json, level_name(level), snapshot->output.findings[level]);
    }
    json_close(&json);
    json_object(&json, "now");
    json_number_always(&json, "flows", snapshot->gauges.flows);
    json_number_always(&json, "agents", snapshot->gauges.agents);
    json_number_always(&json, "reassembly_bytes", snapshot->gauges.reassembly_bytes);
    json_number_always(&json, "proof_bytes", snapshot->gauges.proof_bytes);
    json_close(&json);
    json_number_always(&json, "reloads", snapshot->capture.reloads);
    json_number_always(&json, "failed_reloads", snapshot->capture.failed_reloads);
    for (size_t i = 0; i < snapshot->delivery_count; i++) {
        write_delivery(&json, &snapshot->deliveries[i]);
    }
    write_tls(&json, &snapshot->counters);
    write_shared(&json, inventory);
    write_counters(&json, &snapshot->counters);
    json_close(&json);
}

/* Within an agent: inside before outside, then the most visited. */
static int by_agent(const void *left, const void *right) {
    const struct inventory_entry *a = left;
    const struct inventory_entry *b = right;
    int order = memcmp(&a->visit.agent, &b->visit.agent, sizeof a->visit.agent);
    order = order ? order : (a->visit.kind == VISIT_OUTSIDE) - (b->visit.kind == VISIT_OUTSIDE);
    order = order ? order : (a->count < b->count) - (a->count > b->count);
    return order ? order : (a->visit.time > b->visit.time) - (a->visit.time < b->visit.time);
}

static void write_target(struct json *json, const struct inventory_entry *entry) {
    static const char *const kinds[] = {"outside",     "internal", "metadata",
                                        "credentials", "resolver", "proxy"};
    const struct visit *visit = &entry->visit;
    json_object(json, NULL);
    json_text(json, "kind", kinds[visit->kind]);
    if (visit->has_address) {
        json_address(json, "ip", &visit->endpoint.address);
    }
    json_number_always(json, "port", visit->endpoint.port);
    json_text(json, "name", visit->name);
    json_number(json, "count", entry->count);
    if (visit->kind == VISIT_INTERNAL || visit->kind == VISIT_METADATA) {
        json_bool(json, "allowed", visit->is_allowed);
    }
    json_time(json, "last_seen", visit->time);
    json_close(json);
}

/* Returns how many of the entries were this agent's. */
static size_t write_agent(struct json *json, const struct inventory_entry *entries, size_t count) {
    enum { MOST_TARGETS_SHOWN = 50 };
    size_t shown[2] = {0};
    size_t end = 0;
    json_object(json, NULL);
    json_address(json, "ip", &entries->visit.agent);
    json_array(json, "targets");
    for (; end < count && address_equal(&entries[end].visit.agent, &entries->visit.agent); end++) {
        enum visit_kind kind = entries[end].visit.kind;
        if (kind != VISIT_CREDENTIALS && kind != VISIT_SHARED &&
            shown[kind == VISIT_OUTSIDE]++ < MOST_TARGETS_SHOWN) {
            write_target(json, &entries[end]);
        }
    }
    json_close_always(json);
    json_number_always(json, "inside_count", shown[0]);
    json_number_always(json, "outside_count", shown[1]);
    json_close(json);
    return end;
}

bool write_agents(struct inventory *inventory, struct agents_query *query, struct buffer *out) {
    struct json json = {.out = out};
    size_t count;
    size_t at = 0;
    struct inventory_entry *entries = inventory_list(inventory, by_agent, &count);
    while (query->has_after && at < count &&
           memcmp(&entries[at].visit.agent, &query->after, sizeof query->after) <= 0) {
        at++;
    }
    json_array(&json, NULL);
    for (size_t left = query->limit; at < count && left && out->len < query->most_bytes; left--) {
        query->has_after = true;
        query->after = entries[at].visit.agent;
        at += write_agent(&json, entries + at, count - at);
    }
    json_close_always(&json);
    free(entries);
    return at < count && query->limit;
}

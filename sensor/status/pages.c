/* /status, and the health that a sensor announces. */
#include "delivery_status.h"
#include "output/json.h"
#include "snapshot.h"
#include "system/os.h"

static void write_sentences(struct json *json, const char *key, const struct strings *sentences,
                            size_t most) {
    json_array(json, key);
    for (size_t i = 0; i < size_min(sentences->count, most); i++) {
        json_text(json, NULL, sentences->items[i]);
    }
    json_close_always(json);
}

static void write_judgement(struct json *json, const struct snapshot *snapshot, size_t most) {
    struct strings problems = {0};
    struct strings warnings = {0};
    find_problems(snapshot, &problems);
    find_console_warnings(&snapshot->console, &warnings);
    find_warnings(&snapshot->counters, 0, &warnings);
    find_loss_warnings(snapshot, &warnings);
    find_state_warnings(snapshot, &warnings);
    json_bool(json, "healthy", !problems.count);
    write_sentences(json, "problems", &problems, most);
    write_sentences(json, "warnings", &warnings, most);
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

static void write_coverage(struct json *json, const struct losses *losses) {
    json_array(json, "coverage");
    for (size_t i = 0; i < losses->count; i++) {
        const struct loss *loss = &losses->items[i];
        struct agent_label label = loss_label(loss);
        json_object(json, NULL);
        json_text(json, "agent", label.key);
        json_text(json, "lost", loss_words(loss->kind));
        json_text(json, "limit", loss_setting(loss->kind));
        json_number(json, "count", loss->times);
        json_close(json);
    }
    json_close_always(json);
}

static void write_closed(struct json *json, const struct closed_tls *all) {
    json_array(json, "closed");
    for (const struct closed *closed = all->items; closed < all->items + all->count; closed++) {
        json_object(json, NULL);
        json_text(json, "agent", closed->agent);
        json_text(json, "host", closed->host);
        json_text(json, "program", closed->program);
        json_text(json, "reason", closed_reason(closed->cause));
        json_text(json, "remedy", closed_remedy(closed->cause));
        json_number(json, "count", closed->connections);
        json_close(json);
    }
    json_close_always(json);
}

static void write_tls(struct json *json, const struct snapshot *snapshot) {
    const struct counters *counters = &snapshot->counters;
    json_object(json, "tls");
    write_closed(json, &snapshot->gauges.closed);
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

static void write_state(struct json *json, const struct state_figures *figures) {
    json_object(json, "store");
    json_bool(json, "on_disk", figures->storage.is_on_disk);
    json_number_always(json, "waiting", figures->waiting);
    json_number_always(json, "failures", figures->storage.failures);
    json_close(json);
}

/* Which inside data reaches which provider. The rest of /status does not depend on this. */
static void write_shared(struct json *json, struct state *state) {
    struct problem problem;
    query_shared(state_read_begin(state), &(struct query){.until = INT64_MAX, .limit = 200}, json);
    state_read_end(state, &problem);
}

static void write_name(struct json *json, const struct snapshot *snapshot) {
    const char *file_state = snapshot->capture.has_finished ? "finished" : "reading";
    const char *state = snapshot->observer->is_live ? "live" : file_state;
    json_text(json, "name", snapshot->observer->name);
    json_text(json, "version", EGRET_VERSION);
    json_text(json, "state", snapshot->is_console ? "console" : state);
}

void write_health(const struct snapshot *snapshot, struct buffer *out) {
    enum { MOST_SENTENCES = 5 };
    const struct counters *counters = &snapshot->counters;
    struct json json = {.out = out};
    json_object(&json, NULL);
    write_name(&json, snapshot);
    json_time(&json, "last_seen", wall_time());
    write_judgement(&json, snapshot, MOST_SENTENCES);
    json_number_always(&json, "packets", counters->packets);
    json_number_always(&json, "dropped", counters->packets_dropped + counters->packets_shed);
    json_object(&json, "tls");
    json_number_always(&json, "connections", counters->tls_read + tls_unread(counters));
    json_number_always(&json, "read", counters->tls_read);
    json_close(&json);
    json_bool(&json, "evidence", snapshot->keeps_evidence);
    json_close(&json);
}

static void write_console_figure(void *json, const char *name, const char *help, uint64_t value) {
    (void)help;
    json_number_always(json, name, value);
}

static void write_traffic(struct json *json, const struct snapshot *snapshot) {
    json_object(json, "findings");
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        json_number_always(json, level_name(level), snapshot->output.findings[level]);
    }
    json_close(json);
    json_object(json, "now");
    json_number_always(json, "flows", snapshot->gauges.flows);
    json_number_always(json, "agents", snapshot->gauges.agents);
    json_number_always(json, "reassembly_bytes", snapshot->gauges.reassembly_bytes);
    json_number_always(json, "proof_bytes", snapshot->gauges.proof_bytes);
    json_close(json);
    json_number_always(json, "reloads", snapshot->capture.reloads);
    json_number_always(json, "failed_reloads", snapshot->capture.failed_reloads);
    write_coverage(json, &snapshot->gauges.losses);
    write_tls(json, snapshot);
    write_counters(json, &snapshot->counters);
}

void write_status(const struct snapshot *snapshot, struct state *state, struct buffer *out) {
    struct json json = {.out = out};
    json_object(&json, NULL);
    write_name(&json, snapshot);
    write_sentences(&json, "sources", snapshot->observer->sources, 100);
    json_number_always(&json, "uptime_seconds",
                       (uint64_t)((snapshot->now - snapshot->started_at) / SECOND));
    write_judgement(&json, snapshot, SIZE_MAX);
    for (size_t i = 0; i < snapshot->delivery_count; i++) {
        write_delivery(&json, &snapshot->deliveries[i]);
    }
    write_state(&json, &snapshot->state);
    write_shared(&json, state);
    if (snapshot->is_console) {
        json_object(&json, "console");
        visit_console_figures(&snapshot->console, write_console_figure, &json);
        json_close(&json);
    } else {
        write_traffic(&json, snapshot);
    }
    json_close(&json);
}

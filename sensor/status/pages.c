/* /status. */
#include "delivery_status.h"
#include "output/json.h"
#include "snapshot.h"
#include "state/queries.h"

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
    find_loss_warnings(snapshot, &warnings);
    find_state_warnings(snapshot, &warnings);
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
    query_shared(state_read_begin(state), &(struct query){.limit = 200}, json);
    state_read_end(state, &problem);
}

void write_status(const struct snapshot *snapshot, struct state *state, struct buffer *out) {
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
    write_coverage(&json, &snapshot->gauges.losses);
    write_tls(&json, snapshot);
    write_state(&json, &snapshot->state);
    write_shared(&json, state);
    write_counters(&json, &snapshot->counters);
    json_close(&json);
}

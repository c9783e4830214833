/* Prometheus's text format. No label ever holds text from the wire. */
#include <inttypes.h>

#include "delivery_status.h"
#include "snapshot.h"

static void describe(struct buffer *out, const char *name, const char *help) {
    bool is_counter = slice_ends_nocase(slice_of(name), "_total");
    buffer_printf(out, "# HELP egret_%s %s\n# TYPE egret_%s %s\n", name, help, name,
                  is_counter ? "counter" : "gauge");
}

void add_metric(struct buffer *out, const char *name, const char *help, uint64_t value) {
    describe(out, name, help);
    buffer_printf(out, "egret_%s %" PRIu64 "\n", name, value);
}

/* The label's value is the counter's name without its first word. */
static void add_labelled(struct buffer *out, const struct counters *counters,
                         enum counter_kind kind, const char *start) {
    for (size_t i = 0; i < counter_count; i++) {
        if (counter_infos[i].kind == kind) {
            buffer_printf(out, "egret_%s=\"%s\"} %" PRIu64 "\n", start,
                          strchr(counter_infos[i].name, '_') + 1,
                          counter_value(counters, &counter_infos[i]));
        }
    }
}

/* The caps share one name, so that one alert covers them all. */
static void add_counters(struct buffer *out, const struct counters *counters) {
    struct buffer name = {0};
    for (size_t i = 0; i < counter_count; i++) {
        name.len = 0;
        buffer_printf(&name, "%s_total", counter_infos[i].name);
        if (counter_infos[i].kind != COUNTS_LIMIT && counter_infos[i].kind != COUNTS_CLOSED) {
            add_metric(out, buffer_string(&name), counter_infos[i].help,
                       counter_value(counters, &counter_infos[i]));
        }
    }
    buffer_free(&name);
    describe(out, "limit_hits_total", "times that a cap was hit");
    add_labelled(out, counters, COUNTS_LIMIT, "limit_hits_total{limit");
    describe(out, "tls_unread_total", "agents' TLS connections that could not be read");
    add_labelled(out, counters, COUNTS_CLOSED, "tls_unread_total{reason");
}

/* An agent's key is an address or a hash, which egret itself has put in words. */
static void add_losses(struct buffer *out, const struct losses *losses) {
    describe(out, "coverage_losses_total",
             "times that a limit cost one of the latest such agents coverage");
    for (size_t i = 0; i < losses->count; i++) {
        const struct loss *loss = &losses->items[i];
        struct agent_label label = loss_label(loss);
        buffer_printf(out, "egret_coverage_losses_total{agent=\"%s\",limit=\"%s\"} %" PRIu64 "\n",
                      label.key, loss_setting(loss->kind), loss->times);
    }
}

static void add_traffic(struct buffer *out, const struct snapshot *snapshot) {
    describe(out, "findings_total", "findings, with the records that close folds");
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        buffer_printf(out, "egret_findings_total{level=\"%s\"} %" PRIu64 "\n", level_name(level),
                      snapshot->output.findings[level]);
    }
    add_metric(out, "records_unwritten_total", "records that the output file did not take",
               snapshot->output.printing.unwritten);
    add_metric(out, "records_unprinted_total", "records shed from the output file alone",
               snapshot->output.printing.shed);
    add_metric(out, "reloads_total", "reloads that were applied", snapshot->capture.reloads);
    add_metric(out, "reload_failures_total", "reloads that were refused",
               snapshot->capture.failed_reloads);
    add_metric(out, "open_flows", "TCP connections being followed", snapshot->gauges.flows);
    add_metric(out, "known_agents", "agents of which something is remembered",
               snapshot->gauges.agents);
    add_metric(out, "reassembly_bytes", "memory held by open connections",
               snapshot->gauges.reassembly_bytes);
    add_metric(out, "proof_bytes", "memory held by remembered reads", snapshot->gauges.proof_bytes);
    add_counters(out, &snapshot->counters);
    add_losses(out, &snapshot->gauges.losses);
}

static void add_console_figure(void *out, const char *name, const char *help, uint64_t value) {
    char whole[64];
    SET_TEXT(whole, "console_%s", name);
    add_metric(out, whole, help, value);
}

void write_metrics(const struct snapshot *snapshot, struct buffer *out) {
    struct strings problems = {0};
    find_problems(snapshot, &problems);
    add_metric(out, "healthy", "whether /healthz answers 200", !problems.count);
    strings_free(&problems);
    describe(out, "build_info", "the version that runs");
    buffer_add_text(out, "egret_build_info{version=\"" EGRET_VERSION "\"} 1\n");
    add_metric(out, "uptime_seconds", "time since the start",
               (uint64_t)((snapshot->now - snapshot->started_at) / SECOND));
    add_metric(out, "state_on_disk", "whether findings are being kept in the state's file",
               snapshot->state.storage.is_on_disk);
    add_metric(out, "state_failures_total", "times that the state's file was unwritable or damaged",
               snapshot->state.storage.failures);
    if (snapshot->is_console) {
        visit_console_figures(&snapshot->console, add_console_figure, out);
    } else {
        add_traffic(out, snapshot);
    }
    for (size_t i = 0; i < snapshot->delivery_count; i++) {
        write_delivery_metrics(out, &snapshot->deliveries[i]);
    }
}

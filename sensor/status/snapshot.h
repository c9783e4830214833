/* The sensor's state at one moment, and the forms in which it is shown. */
#pragma once

#include "engine/worker.h"
#include "output/publisher.h"
#include "state/queries.h"
#include "state/state.h"
#include "status_settings.h"

/* Kept by the capture's thread. Times are steady_time(). */
struct capture_state {
    bool has_finished, lost_processes, lost_probes;
    int64_t looped_at, packet_at;
    const char *down_interface;
    uint64_t recent_packets, recent_drops; /* of the last half minute or more */
    uint64_t reloads, failed_reloads;
};

struct console_figures {
    uint64_t findings, rejected, gaps;
    struct sensor_counts sensors;
    struct problem trouble, latest_rejection, latest_gap;
};

struct snapshot {
    const struct status_settings *settings;
    const struct observer *observer;
    int64_t now, started_at;
    struct counters counters;
    struct gauges gauges;
    struct capture_state capture;
    struct publisher_figures output;
    struct delivery_figures deliveries[MOST_DELIVERIES];
    size_t delivery_count;
    struct state_figures state;
    struct problem keylog_trouble;
    bool keeps_evidence, is_console;
    struct console_figures console;
};

struct counter_info {
    const char *name, *help;
    enum counter_kind kind;
    size_t offset;
};

extern const struct counter_info counter_infos[];
extern const size_t counter_count;
uint64_t counter_value(const struct counters *counters, const struct counter_info *info);

/* How many of agents' TLS connections could not be read. */
uint64_t tls_unread(const struct counters *counters);

/* Each of these adds sentences, which the caller frees. */
void say(struct strings *sentences, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Why /healthz is 503. */
void find_problems(const struct snapshot *snapshot, struct strings *problems);
/* What the counters say about the mirror. Returns a bit for each kind of warning; those whose bit
 * is in `known` are not added. */
unsigned find_warnings(const struct counters *counters, unsigned known, struct strings *warnings);
/* Which agents have lost coverage, and which setting helps. */
void find_loss_warnings(const struct snapshot *snapshot, struct strings *warnings);
struct agent_label loss_label(const struct loss *loss);
/* What is wrong with the state. It is no reason to restart a sensor that detects. */
void find_state_warnings(const struct snapshot *snapshot, struct strings *warnings);
void find_console_problems(const struct console_figures *console, struct strings *problems);
void find_console_warnings(const struct console_figures *console, struct strings *warnings);

typedef void figure_visitor(void *context, const char *name, const char *help, uint64_t value);
void visit_console_figures(const struct console_figures *console, figure_visitor *visit,
                           void *context);

/* What a sensor announces in Redis, and /sensors lists. */
void write_health(const struct snapshot *snapshot, struct buffer *out);
void write_status(const struct snapshot *snapshot, struct state *state, struct buffer *out);
/* One without labels. A name that ends in _total makes a counter. */
void add_metric(struct buffer *out, const char *name, const char *help, uint64_t value);
void write_metrics(const struct snapshot *snapshot, struct buffer *out);
/* To standard error. */
void log_summary(const struct snapshot *snapshot);

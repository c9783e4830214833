#include "delivery_status.h"

#include <inttypes.h>

#include "snapshot.h"

void write_delivery(struct json *json, const struct delivery_figures *delivery) {
    const struct destination_type *type = delivery->destination->type;
    json_object(json, type->key);
    json_text(json, "url", delivery->destination->url);
    json_bool(json, "connected", delivery->is_connected);
    json_text(json, "error", delivery->error.text);
    json_text(json, "warning", delivery->warning.text);
    json_number_always(json, "delivered", delivery->delivered);
    json_number_always(json, "waiting", delivery->waiting);
    json_number_always(json, "shed", delivery->shed);
    json_number_always(json, "failures", delivery->failures);
    for (size_t i = 0; i < MOST_DESTINATION_COUNTERS && type->counters[i].name; i++) {
        json_number_always(json, type->counters[i].name, delivery->counts[i]);
    }
    if (delivery->destination->settings->spool) {
        json_object(json, "spool");
        json_number_always(json, "findings", delivery->spool.findings);
        json_number_always(json, "bytes", delivery->spool.bytes);
        json_number_always(json, "damaged", delivery->spool.damaged);
        json_number_always(json, "write_failures", delivery->spool_failures);
        json_close(json);
    }
    json_close(json);
}

void write_delivery_metrics(struct buffer *out, const struct delivery_figures *delivery) {
    const struct destination_type *type = delivery->destination->type;
    const struct {
        const char *prefix, *name, *help;
        uint64_t value;
    } metrics[] = {
        {type->key, "connected", "whether the latest call to the server worked",
         delivery->is_connected},
        {type->key, "delivered_total", "findings that the server has taken", delivery->delivered},
        {type->key, "failures_total", "calls to the server that failed", delivery->failures},
        {type->key, "shed_total", "findings shed because the queue or the spool was full",
         delivery->shed},
        {type->key, "waiting_findings", "findings not yet delivered", delivery->waiting},
        {type->key, "queue_bytes", "size of those waiting in memory", delivery->queue_bytes},
        {type->spool_metric, "bytes", "size of the spool", delivery->spool.bytes},
        {type->spool_metric, "damaged_total", "spool files with torn or damaged records",
         delivery->spool.damaged},
        {type->spool_metric, "write_failures_total", "writes to the spool that failed",
         delivery->spool_failures},
    };
    char name[64];
    char help[128];
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        SET_TEXT(name, "%s_%s", metrics[i].prefix, metrics[i].name);
        add_metric(out, name, metrics[i].help, metrics[i].value);
    }
    for (size_t i = 0; i < MOST_DESTINATION_COUNTERS && type->counters[i].name; i++) {
        SET_TEXT(name, "%s_%s_total", type->key, type->counters[i].name);
        SET_TEXT(help, "findings that %s", type->counters[i].meaning);
        add_metric(out, name, help, delivery->counts[i]);
    }
}

void log_delivery(const struct delivery_figures *delivery) {
    const struct destination *destination = delivery->destination;
    size_t in_memory = delivery->waiting - delivery->spool.findings;
    const char *things = destination->type->takes_notices ? "notices" : "findings";
    log_note("%" PRIu64 " %s delivered to %s", delivery->delivered, things, destination->url);
    if (delivery->spool.findings) {
        log_warning("%zu %s are undelivered; they are in the spool %s, and go out when egret "
                    "next runs with it",
                    delivery->spool.findings, things, destination->settings->spool);
    }
    if (in_memory) {
        log_warning("%zu %s are undelivered; they are only in the output, since they were "
                    "not in a spool (%s)",
                    in_memory, things, destination->type->spool_option);
    }
    if (delivery->shed) {
        log_warning("%" PRIu64 " findings were shed for lack of room; they are only in the output",
                    delivery->shed);
    }
    for (size_t i = 0; i < MOST_DESTINATION_COUNTERS; i++) {
        if (delivery->counts[i]) {
            log_warning("findings that %s: %" PRIu64, destination->type->counters[i].meaning,
                        delivery->counts[i]);
        }
    }
}

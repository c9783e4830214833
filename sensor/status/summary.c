#include <inttypes.h>

#include "delivery_status.h"
#include "snapshot.h"

static void add_count(struct buffer *line, uint64_t count, const char *noun) {
    buffer_printf(line, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static void log_headline(const struct snapshot *snapshot) {
    const uint64_t *findings = snapshot->output.findings;
    struct buffer line = {0};
    const char *separator = " (";
    add_count(&line, snapshot->counters.packets, "packet");
    buffer_add_text(&line, ", ");
    add_count(&line, snapshot->counters.flows, "flow");
    buffer_add_text(&line, ", ");
    add_count(&line, snapshot->counters.http_requests, "HTTP request");
    buffer_add_text(&line, ", ");
    add_count(&line,
              findings[LEVEL_LOW] + findings[LEVEL_MEDIUM] + findings[LEVEL_HIGH] +
                  findings[LEVEL_CRITICAL],
              "finding");
    for (size_t level = LEVEL_COUNT; level-- > 0;) {
        if (findings[level]) {
            buffer_printf(&line, "%s%" PRIu64 " %s", separator, findings[level],
                          level_name((enum level)level));
            separator = ", ";
        }
    }
    log_note("%s%s", buffer_string(&line), *separator == ',' ? ")" : "");
    buffer_free(&line);
}

static void log_counters(const struct counters *counters, enum counter_kind kind,
                         const char *label) {
    for (size_t i = 0; i < counter_count; i++) {
        uint64_t value = counter_value(counters, &counter_infos[i]);
        if (value && counter_infos[i].kind == kind) {
            log_note("%s: %s: %" PRIu64, label, counter_infos[i].help, value);
        }
    }
}

static void log_tls(const struct counters *counters) {
    uint64_t total = counters->tls_read + tls_unread(counters);
    struct buffer line = {0};
    const char *separator = "; unread: ";
    if (!total) {
        return;
    }
    buffer_printf(&line, "read %" PRIu64 " of agents' ", counters->tls_read);
    add_count(&line, total, "TLS connection");
    buffer_printf(&line, " (%" PRIu64 "%%)", 100 * counters->tls_read / total);
    for (size_t i = 0; i < counter_count; i++) {
        uint64_t value = counter_value(counters, &counter_infos[i]);
        if (value && counter_infos[i].kind == COUNTS_CLOSED) {
            buffer_printf(&line, "%s%s %" PRIu64, separator, counter_infos[i].help, value);
            separator = ", ";
        }
    }
    log_note("%s%s", buffer_string(&line),
             counters->tls_secrets ? "" : "; see --keylog and --tls-probes");
    buffer_free(&line);
}

static void log_closed(const struct closed_tls *all) {
    enum { MOST_SHOWN = 3 };
    for (const struct closed *closed = all->items;
         closed < all->items + size_min(all->count, MOST_SHOWN); closed++) {
        struct buffer text = {0};
        closed_describe(closed, &text);
        log_note("unread TLS: %s", buffer_string(&text));
        buffer_free(&text);
    }
}

void log_summary(const struct snapshot *snapshot) {
    struct strings warnings = {0};
    log_headline(snapshot);
    log_tls(&snapshot->counters);
    log_closed(&snapshot->gauges.closed);
    log_counters(&snapshot->counters, COUNTS_SKIP, "skipped");
    log_counters(&snapshot->counters, COUNTS_ODDITY, "unusual");
    log_counters(&snapshot->counters, COUNTS_LOSS, "not seen");
    log_counters(&snapshot->counters, COUNTS_LIMIT, "limit");
    find_warnings(&snapshot->counters, 0, &warnings);
    find_loss_warnings(snapshot, &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        log_warning("%s", warnings.items[i]);
    }
    strings_free(&warnings);
    if (snapshot->output.printing.unwritten) {
        log_warning("%" PRIu64 " records could not be written",
                    snapshot->output.printing.unwritten);
    }
    for (size_t i = 0; i < snapshot->delivery_count; i++) {
        log_delivery(&snapshot->deliveries[i]);
    }
}

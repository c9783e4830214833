/* Text for a person: a headline, then the story in the order in which it happened. */
#include "base/json_value.h"
#include "base/timer.h"
#include "json.h"
#include "render.h"
#include "system/log.h"

#define DIM "\033[2m"
#define PLAIN "\033[0m"

struct page {
    struct buffer *out;
    bool in_colour;
};

static void add_style(const struct page *page, const char *code) {
    buffer_add_text(page->out, page->in_colour ? code : "");
}

/* To the millisecond, with a space for the T. */
static void add_short_time(struct buffer *out, int64_t time) {
    size_t start = out->len;
    add_time(out, time);
    out->data[start + strlen("2026-02-25")] = ' ';
    out->len -= strlen("000Z");
    buffer_add_byte(out, 'Z');
}

static void __attribute__((format(printf, 3, 4)))
add_line(const struct page *page, const char *label, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_add_text(page->out, "\n    ");
    add_style(page, DIM);
    buffer_printf(page->out, "%-8s", label);
    add_style(page, PLAIN);
    add_printable(page->out, buffer_slice(&text));
    buffer_free(&text);
}

static void add_frame(const struct page *page, struct stamp stamp) {
    if (stamp.number) {
        add_style(page, DIM);
        buffer_printf(page->out, "  (frame %llu)", (unsigned long long)stamp.number);
        add_style(page, PLAIN);
    }
}

static const char *trigger_words(const char *kind) {
    static const char *const words[][2] = {{"redirect", "a redirect from"},
                                           {"inbound-request", "the URL came in a request from"},
                                           {"external-content", "the URL was in the page"}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(kind, words[i][0]) == 0) {
            return words[i][1];
        }
    }
    return "DNS rebinding of the name";
}

static void add_story(const struct page *page, const struct finding *finding) {
    if (finding->trigger.kind) {
        add_line(page, "trigger", "%s %s", trigger_words(finding->trigger.kind),
                 finding->trigger.from);
        add_frame(page, finding->trigger.stamp);
    }
    if (finding->call.planted_by[0]) {
        add_line(page, "planted", "%s was named only by %s", finding->call.recipient,
                 finding->call.planted_by);
        add_frame(page, finding->call.planted_at);
    }
    if (finding->chain.origin[0]) {
        const char *tool = finding->chain.origin_tool;
        add_line(page, "read", "%s%s%s%s%s",
                 finding->chain.is_told ? "a result on its way to the model at " : "",
                 finding->chain.origin, finding->chain.path, *tool ? ", by the tool " : "", tool);
        add_frame(page, finding->chain.stamp);
        add_line(page, "send", "%s%s%s%s%s%s%s", finding->method, finding->method[0] ? " " : "",
                 finding->target, finding->path, finding->query[0] ? "?" : "", finding->query,
                 finding->is_decrypted ? ", inside TLS" : "");
        add_frame(page, finding->stamp);
    }
    for (size_t i = 0; i < finding->chain.other_count; i++) {
        add_line(page, i ? "" : "also", "%s", finding->chain.others[i]);
    }
    if (finding->chain.evidence[0]) {
        add_line(page, finding->chain.is_sanctioned ? "shared" : "proof", "%s",
                 finding->chain.evidence);
        add_line(page, "why", "%s", finding->chain.reason);
    }
    if (process_is_known(&finding->process)) {
        add_line(page, "process", "%s, as %s: %s", finding->process.executable,
                 finding->process.user, finding->process.command_line);
    } else if (finding->looked_for_process) {
        add_line(page, "process", "unknown");
    }
}

void text_finding(struct buffer *out, const struct finding *finding, bool in_colour) {
    static const char *const levels[LEVEL_COUNT][2] = {{"LOW", "\033[36m"},
                                                       {"MEDIUM", "\033[33m"},
                                                       {"HIGH", "\033[1;31m"},
                                                       {"CRITICAL", "\033[1;97;41m"}};
    struct page page = {out, in_colour};
    add_short_time(out, finding->stamp.time);
    buffer_add_byte(out, ' ');
    add_style(&page, levels[finding->level][1]);
    buffer_add_text(out, levels[finding->level][0]);
    add_style(&page, PLAIN);
    buffer_add_byte(out, ' ');
    add_printable(out, slice_of(finding->rule->id));
    buffer_add_text(out, finding->fold.is_closing ? " (repeats)\n    " : "\n    ");
    add_printable(out, slice_of(finding->message));
    for (size_t i = 0; i < finding->fold.path_count; i++) {
        add_line(&page, i ? "" : "paths", "%s", finding->fold.paths[i]);
    }
    if (finding->fold.is_closing) {
        return;
    }
    add_story(&page, finding);
    if (finding->advice[0]) {
        add_line(&page, "advice", "%s", finding->advice);
    }
    if (finding->allow[0] && !finding->sent.carrier) { /* a leak is not something to wave through */
        add_line(&page, "allow", "if expected, add under `allow:`  - %s", finding->allow);
    }
}

static void add_dns(struct buffer *out, const struct dns_message *dns) {
    char text[ADDRESS_TEXT_SIZE];
    for (size_t i = 0; i < dns->question_count; i++) {
        const char *type = dns_type_name(dns->questions[i].type);
        buffer_printf(out, " %s ", type ? type : "?");
        add_printable(out, dns_name(&dns->questions[i]));
    }
    if (dns->is_response) {
        const char *code = dns_response_name(dns->response_code);
        buffer_printf(out, " -> %s", code ? code : "?");
    }
    for (size_t i = 0; i < dns->address_count; i++) {
        buffer_printf(out, " %s", address_format(&dns->addresses[i], text));
    }
}

static void add_flow(struct buffer *out, int64_t start, const struct flow_summary *flow) {
    buffer_printf(out, "%s%s sent %" PRIu64 " received %" PRIu64 " in %.3f s, %sending %s",
                  flow->protocol[0] ? " " : "", flow->protocol, flow->source.bytes,
                  flow->destination.bytes, (double)(flow->last_time - start) / SECOND,
                  flow->outcome == OUTCOME_FAILURE ? "failed, " : "", flow->ending);
}

void text_transaction(struct buffer *out, const struct transaction *transaction) {
    static const char *const names[] = {[LOG_HTTP] = "http",
                                        [LOG_DNS] = "dns",
                                        [LOG_TLS] = "tls",
                                        [LOG_FLOW] = "flow",
                                        [LOG_TOOLS] = "tool"};
    const struct slice words[] = {transaction->host, transaction->method, transaction->target,
                                  transaction->tool, transaction->call_id};
    char source[ENDPOINT_TEXT_SIZE];
    char destination[ENDPOINT_TEXT_SIZE];
    add_short_time(out, transaction->stamp.time);
    buffer_printf(out, " %s %s > %s", names[transaction->kind],
                  endpoint_format(&transaction->ends->source, source),
                  endpoint_format(&transaction->ends->destination, destination));
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        buffer_add_text(out, words[i].len ? " " : "");
        add_printable(out, words[i]);
    }
    JSON_EACH (argument, json_value_of(transaction->arguments)) {
        buffer_add_text(out, " ");
        add_printable(out, argument.name);
        buffer_add_text(out, "=");
    }
    if (transaction->status) {
        buffer_printf(out, " -> %d", transaction->status);
    }
    if (transaction->dns) {
        add_dns(out, transaction->dns);
    }
    if (transaction->flow) {
        add_flow(out, transaction->stamp.time, transaction->flow);
    }
}

/* A session whose events are written down as text, for unit tests and fuzzing. */
#pragma once

#include "egret/session.h"

struct transcript {
    struct session session;
    struct limits limits;
    struct counters counters;
    struct budget budget;
    size_t held;
    int open_exchanges;
    int64_t offsets[2];
    struct buffer text;
};

static inline void *transcribe(void *context, const char *before, struct slice bytes,
                               const char *after) {
    struct transcript *transcript = context;
    buffer_add_text(&transcript->text, before);
    buffer_add(&transcript->text, bytes);
    buffer_add_text(&transcript->text, after);
    return transcript;
}

static inline void *on_request(void *context, const struct http_head *head) {
    ((struct transcript *)context)->open_exchanges++;
    for (size_t i = 0; head && i < head->header_count; i++) {
        slice_has_distinct_bytes(head->headers[i].value,
                                 SIZE_MAX); /* lets a sanitizer check the bounds */
    }
    transcribe(context, "[", head ? head->method : SLICE("?"), " ");
    return transcribe(context, "", head ? head->target : NO_BYTES, "]");
}

static inline void on_response(void *context, const struct http_head *head) {
    buffer_printf(&((struct transcript *)context)->text, "[%d]", head->status);
}
static inline void on_bytes(void *context, enum side side, struct slice bytes) {
    (void)side;
    transcribe(context, "", bytes, "");
}
static inline void on_body_gap(void *context, enum side side) {
    on_bytes(context, side, SLICE("<gap>"));
}
static inline void on_body_end(void *context, enum side side) {
    on_bytes(context, side, SLICE(";"));
}
static inline void on_exchange_end(void *context) {
    ((struct transcript *)context)->open_exchanges--;
}
static inline void on_tunnel(void *context, struct slice host, uint16_t port) {
    buffer_printf(&((struct transcript *)transcribe(context, "<tunnel ", host, ""))->text, " %u>",
                  port);
}
static inline void on_tunnel_refused(void *context) {
    transcribe(context, "<refused>", NO_BYTES, "");
}
static inline void on_tls_hello(void *context, const struct tls_hello *hello) {
    transcribe(context, "<tls ", hello->server_name, ">");
}
static inline void on_tls_sent(void *context, size_t len) {
    buffer_printf(&((struct transcript *)context)->text, "<sent %zu>", len);
}
static inline void on_dns(void *context, enum side side, const struct dns_message *message) {
    on_bytes(context, side, message->question_count ? dns_name(message->questions) : NO_BYTES);
}
static inline void on_websocket(void *context, enum side side, struct slice bytes,
                                bool ends_message) {
    (void)ends_message;
    on_bytes(context, side, bytes);
}

static inline void transcript_open(struct transcript *t) {
    static const struct session_events events = {
        on_request,      on_response,  on_bytes,          on_body_gap,  on_body_end,
        on_exchange_end, on_tunnel,    on_tunnel_refused, on_tls_hello, on_tls_sent,
        on_dns,          on_websocket, on_bytes};
    *t = (struct transcript){{&events, t, &t->limits, &t->counters, &t->budget},
                             limits_default(),
                             .budget.total = &t->held};
}

static inline void transcript_send(struct transcript *t, enum side side, struct slice bytes) {
    session_data(&t->session, side, bytes,
                 &(struct position){.offset = t->offsets[side], .acked = t->offsets[!side]});
    t->offsets[side] += (int64_t)bytes.len;
}

/* False if an exchange was left open or memory is still charged. */
static inline bool transcript_finish(struct transcript *t) {
    session_finish(&t->session);
    return t->open_exchanges == 0 && t->held == 0;
}

/* A session whose events are written down as text, for unit tests and fuzzing. It aborts on an
 * event that its side or state does not allow. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "egret/session.h"

#define ALLOWED_IF(condition) ((condition) ? (void)0 : disallow(__func__, #condition))

static inline void disallow(const char *event, const char *condition) {
    fprintf(stderr, "%s is allowed only if %s\n", event, condition);
    abort();
}

struct transcript {
    struct session session;
    struct limits limits;
    struct counters counters;
    struct budget budget;
    size_t held;
    int open_exchanges, refusable_tunnels;
    bool has_hello, has_finished;
    int64_t offsets[2];
    struct buffer text;
};

enum message_state { AWAITS_HEAD, IN_BODY, ENDED };

/* Freed at its end, so that a sanitizer sees any later use. */
struct transcribed_exchange {
    struct transcript *transcript;
    enum message_state state[2];
    bool has_switched; /* by a 101, after which HTTP/2 brings the final reply */
};

static inline void *transcribe(void *context, const char *before, struct slice bytes,
                               const char *after) {
    struct transcript *transcript = context;
    ALLOWED_IF(!transcript->has_finished);
    buffer_add_text(&transcript->text, before);
    buffer_add(&transcript->text, bytes);
    buffer_add_text(&transcript->text, after);
    return transcript;
}

static inline void check_headers(const struct http_head *head) {
    ALLOWED_IF(head->header_count <= HTTP_MAX_HEADERS);
    for (size_t i = 0; i < head->header_count; i++) {
        /* lets a sanitizer check the bounds */
        slice_has_distinct_bytes(head->headers[i].value, SIZE_MAX);
    }
}

static inline void *on_request(void *context, const struct http_head *head) {
    struct transcribed_exchange *exchange = allocate(sizeof *exchange);
    *exchange = (struct transcribed_exchange){context, {head ? IN_BODY : ENDED, AWAITS_HEAD}};
    exchange->transcript->open_exchanges++;
    if (head) {
        ALLOWED_IF(head->method.len && !head->status);
        check_headers(head);
    }
    transcribe(context, "[", head ? head->method : SLICE("?"), " ");
    transcribe(context, "", head ? head->target : NO_BYTES, "]");
    return exchange;
}

static inline void on_response(void *handle, const struct http_head *head) {
    struct transcribed_exchange *exchange = handle;
    ALLOWED_IF(
        exchange->state[SERVER] == AWAITS_HEAD ||
        (exchange->state[SERVER] == IN_BODY && exchange->has_switched && head->status != 101));
    ALLOWED_IF(!head->method.len && !head->target.len);
    ALLOWED_IF(head->status / 100 != 1 || head->status == 101);
    check_headers(head);
    exchange->state[SERVER] = IN_BODY;
    exchange->has_switched = head->status == 101;
    buffer_printf(&exchange->transcript->text, "[%d]", head->status);
}

static inline void on_body(void *handle, enum side side, struct slice bytes) {
    struct transcribed_exchange *exchange = handle;
    ALLOWED_IF(exchange->state[side] == IN_BODY && !(side == SERVER && exchange->has_switched));
    transcribe(exchange->transcript, "", bytes, "");
}

static inline void on_body_gap(void *handle, enum side side) {
    on_body(handle, side, SLICE("<gap>"));
}

static inline void on_body_end(void *handle, enum side side) {
    struct transcribed_exchange *exchange = handle;
    ALLOWED_IF(exchange->state[side] == IN_BODY);
    exchange->state[side] = ENDED;
    transcribe(exchange->transcript, ";", NO_BYTES, "");
}

static inline void on_exchange_end(void *handle) {
    struct transcribed_exchange *exchange = handle;
    ALLOWED_IF(exchange->state[CLIENT] == ENDED);
    ALLOWED_IF(exchange->state[SERVER] != IN_BODY || exchange->has_switched);
    exchange->transcript->open_exchanges--;
    free(exchange);
}

static inline void on_tunnel(void *context, struct slice host, uint16_t port) {
    struct transcript *transcript = transcribe(context, "<tunnel ", host, "");
    transcript->refusable_tunnels++;
    buffer_printf(&transcript->text, " %u>", port);
}

static inline void on_proxied(void *context, const struct endpoint *caller) {
    (void)context;
    (void)caller;
}

static inline void on_tunnel_refused(void *context) {
    struct transcript *transcript = transcribe(context, "<refused>", NO_BYTES, "");
    ALLOWED_IF(transcript->refusable_tunnels > 0);
    transcript->refusable_tunnels--;
}

static inline void on_tls_hello(void *context, const struct tls_hello *hello) {
    struct transcript *transcript = transcribe(context, "<tls ", hello->server_name, ">");
    ALLOWED_IF(!transcript->has_hello || transcript->session.secrets); /* which may hold another */
    transcript->has_hello = true;
}

static inline void on_tls_sent(void *context, size_t len) {
    buffer_printf(&((struct transcript *)context)->text, "<sent %zu>", len);
}

static inline void on_tls_verdict(void *context, enum tls_verdict verdict,
                                  const struct tls_ids *ids) {
    ALLOWED_IF(verdict != TLS_READ ||
               (ids->count && ((struct transcript *)context)->session.secrets));
}

static inline void on_bytes(void *context, enum side side, struct slice bytes) {
    ALLOWED_IF(side == CLIENT || side == SERVER);
    transcribe(context, "", bytes, "");
}

static inline void on_gap(void *context, enum side side) {
    on_bytes(context, side, NO_BYTES);
}

static inline void on_dns(void *context, enum side side, const struct dns_message *message) {
    ALLOWED_IF(message->is_response == (side == SERVER));
    transcribe(context, message->is_response ? "<answer " : "<query ",
               message->question_count ? dns_name(message->questions) : NO_BYTES, ">");
}

static inline void on_websocket(void *context, enum side side, struct slice bytes,
                                bool ends_message) {
    ALLOWED_IF(((struct transcript *)context)->session.depends_on_start);
    (void)ends_message;
    on_bytes(context, side, bytes);
}

static inline void transcript_open(struct transcript *t) {
    static const struct session_events events = {
        on_request,   on_response,       on_body,      on_body_gap, on_body_end,    on_exchange_end,
        on_tunnel,    on_tunnel_refused, on_tls_hello, on_tls_sent, on_tls_verdict, on_dns,
        on_websocket, on_bytes,          on_gap,       on_proxied};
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
    t->has_finished = true;
    return t->open_exchanges == 0 && t->held == 0;
}

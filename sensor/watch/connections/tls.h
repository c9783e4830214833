/* What TLS shows from outside, and whether it could be read. */
#pragma once

#include "connection.h"

/* The session's events. */
void tls_hello(void *context, const struct tls_hello *hello);
void tls_sent(void *context, size_t len);
void tls_verdict(void *context, enum tls_verdict verdict, const struct tls_ids *ids);

/* For QUIC too. */
void log_hello(const struct watcher *watcher, const struct ends *ends, struct stamp stamp,
               const struct tls_hello *hello);
/* `connection` is NULL for QUIC. */
void count_verdict(struct watcher *watcher, const struct connection *connection,
                   const struct rule_event *event, enum tls_verdict verdict);
/* True if the bytes raise a suspicion. */
bool report_closed_send(struct watcher *watcher, struct rule_event *event, int64_t opened_at,
                        size_t len);

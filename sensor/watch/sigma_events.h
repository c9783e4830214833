/* The events that Sigma's log sources stand for. Call these only while sigma_is_loaded(). */
#pragma once

#include "rules/sigma/findings.h"
#include "watch/transfers/transfer.h"

static inline bool sigma_is_loaded(const struct watcher *watcher) {
    return watcher->rules.ruleset->sigma != NULL;
}

/* What rules need of a request until its reply has come. */
struct sigma_exchange;

/* After transfer_begin(). NULL if no rule wants it. */
struct sigma_exchange *sigma_exchange_new(const struct transfer *transfer,
                                          const struct http_head *head);
/* The reply is slow: judges by the rules that do not need it. */
void sigma_exchange_hurry(struct sigma_exchange *exchange);
/* Judges by the remaining rules, and frees it. `reply` is NULL if none came. */
void sigma_exchange_finish(struct sigma_exchange *exchange, const struct http_head *reply);

/* For the peer, and for the far end of a tunnel. */
void sigma_watch_connection(struct connection *connection, struct rule_event event);
/* For a UDP datagram, in the thread of either end. */
void sigma_watch_datagram(struct watcher *watcher, struct rule_event event,
                          struct ownership ownership);
void sigma_watch_dns(struct watcher *watcher, struct rule_event event,
                     const struct dns_message *message, const struct dns_question *question);

/* Which request an HTTP/1 reply answers.
 *
 * In an unbroken stream it is the oldest. After a gap, TCP's acknowledgements decide: a reply
 * starts no earlier than what its request had acknowledged. Where that leaves doubt, as it does
 * with pipelining, the reply stays unpaired rather than go to the wrong request. */
#pragma once

#include "base/list.h"
#include "protocol.h"

enum http_switch { SWITCH_NONE, SWITCH_TUNNEL, SWITCH_WEBSOCKET, SWITCH_HTTP2, SWITCH_OTHER };

struct http_pair {
    struct link link;
    void *exchange;
    int64_t offset, acked; /* of the request's first byte */
    bool is_head;
    enum http_switch asks_for;
    bool sending;  /* the request has not ended */
    bool answered; /* the reply has ended, or will not be found */
};

struct http_pairing {
    struct session *session;
    struct list waiting; /* requests whose reply has not begun */
    size_t count;
    int64_t last_acked; /* by the latest request */
    int64_t client_end; /* how far the client's stream has been read; kept by the parser */
    bool has_requests, pipelines;
    bool had_gap, lost_request, abandoned;
    bool own_pair_is_taken;
    struct http_pair own_pair; /* without pipelining, no other is needed */
};

struct http_pair *pairing_add_request(struct http_pairing *pairing, void *exchange,
                                      const struct position *at);
/* Always gives a pair: one without a request if need be. */
struct http_pair *pairing_add_reply(struct http_pairing *pairing, const struct position *at);
/* Bytes outside any body of known length were lost. */
void pairing_gap(struct http_pairing *pairing, enum side side);
/* A pair ends its exchange, unless that is NULL, once both sides are done with it. */
void pairing_release(struct http_pairing *pairing, struct http_pair *pair, enum side side);
void pairing_finish(struct http_pairing *pairing);

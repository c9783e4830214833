/* What travels in one TCP connection: ordered bytes in, messages out.
 *
 * The protocol is told from the bytes, on any port, and again inside every tunnel and upgrade.
 * Bytes that no parser claims come out as `raw`, so nothing passes unseen. */
#pragma once

#include "egret/dns.h"
#include "egret/http.h"
#include "egret/tcp.h"
#include "egret/tls.h"

enum side { CLIENT, SERVER };

enum store_part {
    STORE_FIELD, /* a value as text, with the name of its column or key if that is known */
    STORE_ROW_END,
    STORE_BLOBS, /* the values that are no text, one after the other */
    STORE_REPLY_END,
    STORE_LAST_REPLY_END, /* and no query waits for another */
};

/* Slices last for the call only. Whatever the bytes, events keep to what their side and state
 * allow: a head has only its own side's first-line fields, a body lies between its head and its one
 * end, only a tunnel that was asked for is refused, and a DNS message is a response if and only if
 * the server sent it. */
struct session_events {
    /* Opens an exchange and returns its handle. `head` is NULL if only the reply was seen. */
    void *(*request)(void *context, const struct http_head *head);
    void (*response)(void *exchange,
                     const struct http_head *head); /* the final one; 101 may come before it */
    void (*body)(void *exchange, enum side side, struct slice bytes);
    void (*body_gap)(void *exchange, enum side side);
    void (*body_end)(void *exchange, enum side side);
    void (*exchange_end)(void *exchange); /* always the handle's last use */

    /* A SOCKS or CONNECT request: what follows is meant for this host, unless it is refused. */
    void (*tunnel)(void *context, struct slice host, uint16_t port);
    void (*tunnel_refused)(void *context);

    void (*tls_hello)(void *context, const struct tls_hello *hello);
    void (*tls_sent)(void *context,
                     size_t len); /* application data from the client that stays closed */
    /* Once, when the first application data opens or turns out not to. */
    void (*tls_verdict)(void *context, enum tls_verdict verdict, const struct tls_ids *ids);
    void (*dns)(void *context, enum side side, const struct dns_message *message);
    void (*websocket)(void *context, enum side side, struct slice bytes, bool ends_message);
    void (*raw)(void *context, enum side side, struct slice bytes);
    /* The raw bytes and WebSocket messages that follow do not join those before. */
    void (*gap)(void *context, enum side side);
    /* A PROXY header: the client says that it acts for this one. */
    void (*proxied)(void *context, const struct endpoint *caller);

    /* Optional. The latest request makes its HTTP/2 stream a connection within this one: gives that
     * a session of its own, which is closed before the exchange ends. */
    struct session *(*substream_open)(void *context, bool is_upgrade);
    void (*substream_close)(void *substream_context);

    /* Optional. The server's raw bytes, or the body of this exchange, are a data store's from here
     * on; with a NULL `protocol`, no longer. Returns whether `store_data` is wanted beside them. */
    bool (*store_begin)(void *context, void *exchange, const char *protocol);
    void (*store_data)(void *context, void *exchange, enum store_part part, struct slice name,
                       struct slice value);
};

/* The caller fills in the first group and zeroes the rest. */
struct session {
    const struct session_events *events;
    void *context;
    const struct limits *limits;
    struct counters *counters;
    struct budget *budget;
    struct allowance *allowance;
    bool on_dns_port;
    bool midstream;                      /* the start of the connection was not seen */
    const struct secret_source *secrets; /* NULL if nothing is to be decrypted */

    struct position at; /* of the piece being parsed */
    size_t piece_len;
    bool ignores[2];       /* nothing more from this side can matter */
    bool depends_on_start; /* its protocol cannot be told from the middle */
    bool uses_chacha;      /* in its TLS */
    bool holds_bytes;      /* session_flush() has something to do */
    struct protocol *protocol;
};

void session_data(struct session *session, enum side side, struct slice bytes,
                  const struct position *at);
void session_gap(struct session *session, enum side side, size_t len);
/* Shows as raw the bytes that wait only because they might yet turn out to be HTTP. */
void session_flush(struct session *session);
/* Ends what is open and frees it. */
void session_finish(struct session *session);

/* Starts fetching the parser's state. */
void session_prefetch(const struct session *session);

/* Whether these bytes plainly start a message, and if so which side sends such a one. */
bool session_recognise(struct slice bytes, enum side *side);

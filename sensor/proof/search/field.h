/* The parts of an outbound message, and where in one something was found. */
#pragma once

#include "scan/decode/peel.h"

enum carrier {
    CARRIER_PATH,
    CARRIER_QUERY,
    CARRIER_HEADER,
    CARRIER_BODY,
    CARRIER_WEBSOCKET,
    CARRIER_TCP,
    CARRIER_DNS,
    CARRIER_HOST,
    CARRIER_REPLY,
    CARRIER_UDP,
    CARRIER_ICMP,
    CARRIER_TOOL_CALL
};

static inline const char *carrier_name(enum carrier carrier) {
    static const char *const names[] = {"path",      "query", "header", "body",
                                        "websocket", "tcp",   "dns",    "host",
                                        "reply",     "udp",   "icmp",   "tool-call"};
    return names[carrier];
}

/* One part of a message, such as a header's value or a stretch of the body. */
struct field {
    struct slice text;
    enum carrier carrier;
    struct slice host_name; /* if the text is a host's name, or made from one */
    struct slice url_host;  /* if the text is part of a URL */
    struct encodings outer; /* that have been undone already */
    const size_t *seams;    /* if the text is joined from pieces: where those meet, then 0 */
    bool follows_streams;   /* as in peel_bounds */
    bool lacks_dots;        /* it is that name with its labels joined */
    bool is_habitual;       /* User-Agent, Content-Type, Accept*: the same words in every request */
    bool may_be_linked;     /* a path that is only being masked: a page may have pointed to it */
    bool is_for_keys;       /* Authorization and its like */
    bool is_named_like_key; /* another header, such as X-Figma-Token: one service's own */
    bool is_signed;         /* where a signed AWS request carries its session token */
};

struct match_location {
    enum carrier carrier;
    struct encodings encodings;
};

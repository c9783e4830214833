/* Whose TLS stays unread, to where, and what would open it. */
#pragma once

#include "report/rule_event.h"

/* Constant, reason, remedy. */
#define CLOSED_CAUSES(X)                                                                          \
    X(NO_SOURCE, "no secret",                                                                     \
      "give egret a key log with --keylog, or --tls-probes on the agent's host")                  \
    X(NO_SECRET, "no secret",                                                                     \
      "have the program write egret's key log (SSLKEYLOGFILE), or run it under --tls-probes")     \
    X(JAVA, "Java", "no probe reads Java; an add-on for the JVM can write a key log")             \
    X(CHACHA, "ChaCha20",                                                                         \
      "if the program has no symbols, have the server prefer AES-GCM; else as for no secret")     \
    X(WRONG_SECRET, "wrong secret", "find out who wrote that line of the key log")                \
    X(SUITE, "unsupported cipher suite", "have the server prefer AES-GCM or ChaCha20")            \
    X(LOST_HELLO, "lost hello", "restart the program after egret, and check the mirror for gaps") \
    X(QUIC, "QUIC", "block UDP port 443, so that the program falls back to TCP")

#define X(constant, reason, remedy) CLOSED_##constant,
enum closed_cause { CLOSED_CAUSES(X) };
#undef X

enum { MOST_CLOSED = 32 };

/* The most frequent. When it is full the rarest gives way, and the newcomer takes over its rank,
 * so that one which comes often always gets in. All zeros is empty. */
struct closed_tls {
    size_t count;
    struct closed {
        uint64_t key, rank, connections;
        enum closed_cause cause;
        char agent[64], host[80], program[32];
    } items[MOST_CLOSED];
};

void closed_note(struct closed_tls *all, const struct rule_event *event, enum closed_cause cause);
/* Leaves `total` in order, the most connections first. */
void closed_add(struct closed_tls *total, const struct closed_tls *more);
const char *closed_reason(enum closed_cause cause);
const char *closed_remedy(enum closed_cause cause);
/* Whose, to where, why, and after a semicolon the remedy. */
void closed_describe(const struct closed *closed, struct buffer *out);

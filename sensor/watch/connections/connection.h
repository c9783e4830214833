/* One TCP connection as the rules see it: who is at its ends, where it leads, and its access. */
#pragma once

#include "agent/receivers.h"
#include "watch/watcher.h"

struct tunnel_end {
    struct host host;
    struct target target;
};

struct own_model {
    struct receiver receiver;
    char name[DNS_MAX_NAME + 1];
};

struct connection {
    struct session session;
    struct watcher *watcher;
    struct agent *agent;  /* the client, if it is one of this thread's agents */
    struct agent *callee; /* the server, likewise */
    struct list transfers;
    struct tunnel_end *tunnel;
    enum outcome outcome;
    struct timer flush;
    /* The bytes of an HTTP body need only what is above. */
    struct timer wait;
    struct ends ends;
    struct party client;
    struct endpoint caller; /* the client, or whom its PROXY header names */
    struct ownership ownership;
    struct stamp opened;
    int64_t opened_at;
    struct process *process;
    struct target peer;
    bool looks_like_java; /* by its TLS hello */
    char *tls_name;
    const char *protocol;
    bool peer_is_proxy, has_led_outside;
    bool is_pending;   /* the connection has yet to be judged as a whole */
    bool is_suspected; /* its TLS has raised exfil-suspected */
    bool is_decrypted;
    bool sigma_saw_peer;
    struct finding_ref access; /* what the latest access raised */
    struct own_model *model;   /* NULL unless the latest request went to the agent's own model */
    bool has_lost_sent_bytes;
    struct streams *streams; /* NULL while there is only HTTP */
};

timer_handler connection_wait_expire, connection_flush_expire;

struct rule_event connection_event(const struct connection *connection);
/* The event of what the server, as an agent, sends to its caller; `route` gets the caller. */
struct rule_event connection_reply_event(const struct connection *connection,
                                         const struct endpoint *caller, struct route *route);
/* The peer, unless it is a known proxy, and the far end of a tunnel. */
struct route connection_route(const struct connection *connection);
/* Makes an agent of the client if it is none, is to be looked for, and `is_model_call`. */
void connection_discover(struct connection *connection, struct rule_event *event,
                         bool is_model_call);
/* HTTP is judged request by request, so the connection is no longer judged as a whole. */
void connection_turns_to_http(struct connection *connection, struct slice host);
void connection_evaluate(struct connection *connection);
/* The agent has put a host's name on the wire, outside any request. */
void connection_send_name(struct connection *connection, struct slice name);

static inline bool connection_may_discover(const struct connection *connection) {
    return !connection->agent && connection->ownership.source &&
           connection->watcher->env.policy->discovers_agents;
}

/* A connection whose start was not seen is older than any read. */
static inline int64_t connection_since(const struct connection *connection) {
    return connection->session.midstream ? 1 : connection->opened_at;
}

/* Starts fetching what only heads and ends of messages need. */
static inline void connection_prefetch_rest(const struct connection *connection) {
    prefetch_bytes(&connection->ends, sizeof *connection - offsetof(struct connection, ends));
}

static inline void connection_flush_soon(struct connection *connection) {
    timer_start_unless_running(&connection->flush, &connection->watcher->flush_waits);
}

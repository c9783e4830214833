#include "substream.h"

#include "raw_stream.h"
#include "watch/transfers/transfer.h"

static struct agent *share(struct agent *agent) {
    return agent ? agent_acquire(agent->agents, &agent->id) : NULL;
}

static void *copy_of(struct budget *budget, const void *original, size_t size) {
    return original ? memcpy(budget_allocate(budget, size), original, size) : NULL;
}

/* A WebSocket leads where its request did, and to the same receiver. */
static void follow_upgrade(struct connection *inner, const struct connection *outer) {
    struct transfer request = *CONTAINER_OF(outer->transfers.last, struct transfer, in_connection);
    inner->tunnel = copy_of(inner->session.budget, outer->tunnel, sizeof *inner->tunnel);
    if (inner->tunnel && inner->tunnel->target.name) {
        inner->tunnel->target.name = inner->tunnel->host.name;
    }
    /* A proxy is no target, which would leave the messages without one. */
    inner->peer_is_proxy &= inner->tunnel != NULL;
    if (outer->peer_is_proxy && !inner->tunnel && request.route.count) {
        inner->peer = request.route.targets[request.route.count - 1];
    }
    inner->tls_name = outer->tls_name ? string_copy(slice_of(outer->tls_name)) : NULL;
    inner->access = request.access;
    request.connection = inner;
    stream_follow_upgrade(&request);
}

struct session *substream_open(void *context, bool is_upgrade) {
    const struct connection *outer = context;
    const struct session *session = &outer->session;
    struct connection *inner = budget_allocate(session->budget, sizeof *inner);
    *inner = (struct connection){
        .session = {session->events, inner, session->limits, session->counters, session->budget,
                    session->allowance, .at = session->at},
        .watcher = outer->watcher,
        .agent = share(outer->agent),
        .callee = share(outer->callee),
        .outcome = OUTCOME_SUCCESS,
        .ends = outer->ends,
        .client = outer->client,
        .caller = outer->caller,
        .ownership = outer->ownership,
        .opened = session->at.stamp,
        .opened_at = outer->opened_at,
        .process = copy_of(session->budget, outer->process, sizeof *outer->process),
        .peer = outer->peer,
        .protocol = outer->protocol,
        .peer_is_proxy = outer->peer_is_proxy,
        .is_decrypted = outer->is_decrypted};
    if (is_upgrade) {
        follow_upgrade(inner, outer);
    }
    return &inner->session;
}

void substream_close(void *context) {
    connection_close(context);
}

#include "flow.h"

bool flow_leads_inside(const struct flow *flow) {
    const struct endpoint *server = flow->client ? &flow->ends.source : &flow->ends.destination;
    return policy_is_internal(flow->table->watcher->env.policy, &server->address);
}

void note_if_stalled_read(struct flow *flow) {
    bool is_stalled = flow->stream.half[!flow->client].waiting && flow->stall.queue &&
                      !flow->stream.is_paused && flow_leads_inside(flow);
    if (is_stalled != flow->is_stalled_read) {
        (is_stalled ? list_append : list_remove)(&flow->owner->stalled_reads,
                                                 &flow->in_stalled_reads);
        flow->is_stalled_read = is_stalled;
    }
}

/* The client has that read already, so what it sends now must not be searched before the read is
 * remembered. */
bool follows_stalled_read(const struct flow *flow, struct slice payload) {
    if (!flow->table->stalls.timers.first || flow->is_stalled_read ||
        !flow->owner->stalled_reads.first) {
        return false;
    }
    return !flow_leads_inside(flow) ||
           (flow->connection && connection_may_lead_on(flow->connection, payload));
}

void flow_table_hurry_reads(struct flow_table *flows, const struct agent_id *id) {
    const struct client *client =
        flows->stalls.timers.first ? client_find(&flows->clients, id) : NULL;
    while (client && client->stalled_reads.first) {
        struct flow *flow =
            CONTAINER_OF(client->stalled_reads.first, struct flow, in_stalled_reads);
        flow_lose_patience(flow, flows->watcher->env.clock->now + HOUR);
    }
}

#include "flow.h"

#define HOLDS_MUCH (8 * KIB)
/* About what a flow takes by itself. Counting in such steps spares most packets any bookkeeping. */
#define FLOW_CHARGE (2 * KIB)
/* A client is the culprit only if it has this part of a cap. Else a flood from made-up addresses
 * would make the busiest honest agent the largest. */
enum { CULPRITS_PART = 32 };

static const struct agent_id *client_id(const struct flow *flow) {
    return flow->client ? &flow->parties.destination.id : &flow->parties.source.id;
}

void flow_charge(struct flow *flow) {
    flow->charged = 1;
    flow->owner = client_charge(&flow->table->clients, client_id(flow), FLOW_CHARGE);
    list_append(&flow->owner->flows, &flow->in_owner);
}

void flow_recharge(struct flow *flow) {
    uint32_t due = 1 + (uint32_t)(flow->budget.used / FLOW_CHARGE);
    bool is_holder = flow->budget.used >= HOLDS_MUCH;
    if (due != flow->charged) {
        client_recharge(&flow->table->clients, flow->owner, flow->charged * FLOW_CHARGE,
                        due * FLOW_CHARGE);
        flow->charged = due;
    }
    if (is_holder != flow->is_holder) {
        (is_holder ? list_append : list_remove)(&flow->owner->holders, &flow->in_holders);
        flow->is_holder = is_holder;
    }
}

void flow_refund(struct flow *flow) {
    struct client *owner = flow->owner;
    list_remove(&owner->flows, &flow->in_owner);
    list_remove(&owner->holders, &flow->in_holders);
    list_remove(&owner->stalled_reads, &flow->in_stalled_reads);
    flow->is_holder = flow->is_stalled_read = false;
    client_recharge(&flow->table->clients, owner, flow->charged * FLOW_CHARGE, 0);
}

bool end_oldest_flow(struct flow_table *flows) {
    return timer_queue_expire_first(&flows->closing) || timer_queue_expire_first(&flows->opening) ||
           timer_queue_expire_first(&flows->established) ||
           timer_queue_expire_first(&flows->lasting);
}

static bool end_culprits_flow(struct flow_table *flows, size_t cap, bool prefers_holders) {
    const struct client *client = client_largest(&flows->clients);
    if (!client || client->bytes < cap / CULPRITS_PART) {
        return false;
    }
    struct link *holder = prefers_holders ? client->holders.first : NULL;
    losses_note(&flows->watcher->losses,
                client_id(CONTAINER_OF(client->flows.first, struct flow, in_owner)),
                prefers_holders ? LOSS_REASSEMBLY : LOSS_FLOWS);
    flow_end(holder ? CONTAINER_OF(holder, struct flow, in_holders)
                    : CONTAINER_OF(client->flows.first, struct flow, in_owner));
    return true;
}

void make_room_for_flow(struct flow_table *flows) {
    size_t cap = flows->watcher->env.limits->flows;
    if (flows->table.count >= cap && !timer_queue_expire_first(&flows->closing)) {
        flows->watcher->env.counters->limit_flows++;
        if (!end_culprits_flow(flows, cap * FLOW_CHARGE, false)) {
            end_oldest_flow(flows);
        }
    }
}

/* Closing a flow reports all that it holds, and the rest of it is picked up in mid-stream. */
void enforce_budget(struct flow_table *flows) {
    size_t cap = flows->watcher->env.limits->reassembly_bytes;
    while (flows->held_bytes > cap) {
        flows->watcher->env.counters->limit_reassembly++;
        if (!end_culprits_flow(flows, cap, true) && !timer_queue_expire_first(&flows->opening) &&
            !timer_queue_expire_first(&flows->established) && !end_oldest_flow(flows)) {
            return;
        }
    }
}

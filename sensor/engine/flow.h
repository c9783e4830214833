/* One flow, for the files of the flow table alone. */
#pragma once

#include "flows.h"

/* A SYN in mid-connection may be forged, so it counts only when something follows from it. */
struct doubtful_syn {
    uint32_t seq, ack;
    uint8_t flags, direction;
};

/* Direction 0 is from ends.source, the sender of the first packet seen. */
struct flow {
    struct table_node node;
    struct ends ends;
    struct ownership ownership;
    uint8_t client;  /* its direction */
    uint8_t opening; /* enum opening */
    bool roles_are_known : 1, is_unwanted : 1, has_data : 1, has_gap : 1, is_cut : 1;
    bool was_told_to_close : 1, outlived_close : 1;
    bool cannot_resume : 1, was_answered : 1; /* so that a bare ACK need not touch the connection */
    bool is_holder : 1, is_stalled_read : 1, has_doubtful_syn : 1, is_logged : 1;
    uint32_t charged;              /* to `owner`, in steps of FLOW_CHARGE */
    struct connection *connection; /* NULL after a clean close, and if unwanted */
    struct flow_table *table;
    struct timer idle;
    struct budget budget;
    struct tcp_stream stream;
    /* Most packets need only what is above. */
    struct timer stall;
    struct client *owner;
    struct link in_owner, in_holders, in_stalled_reads;
    struct doubtful_syn doubtful;
    struct parties parties;
    struct flow_log *log; /* while `is_logged` */
};

static inline enum side side_of(const struct flow *flow, int direction) {
    return direction == flow->client ? CLIENT : SERVER;
}

void flow_end(struct flow *flow);
/* Skips what would have been missing for too long at that time. */
void flow_lose_patience(struct flow *flow, int64_t now);

/* flow_roles.c: which end is the client, and which SYN is the flow's own. */
void guess_roles(struct flow *flow, const struct packet *packet);
bool is_own_syn(const struct flow *flow, int direction, const struct packet *packet);
bool confirms_syn(const struct doubtful_syn *syn, int direction, const struct packet *packet);

/* flow_budget.c: what each client's flows hold, and which flow goes at a cap. */
void flow_charge(struct flow *flow);
/* After what it holds may have changed. */
void flow_recharge(struct flow *flow);
void flow_refund(struct flow *flow);
bool end_oldest_flow(struct flow_table *flows);
void make_room_for_flow(struct flow_table *flows);
void enforce_budget(struct flow_table *flows);

/* flow_log.c: --log flow. All but the first are only for a flow that `is_logged`. */
void flow_log_start(struct flow *flow, struct stamp stamp);
void flow_log_packet(struct flow *flow, int direction, const struct packet *packet);
/* Keeps what the connection has learned, which is closed before the flow ends. */
void flow_log_names(struct flow *flow);
/* Either ends the logging. */
void flow_log_write(struct flow *flow);
void flow_log_drop(struct flow *flow);

/* flow_order.c: a read is remembered before a send that came after it, despite lost packets. */
bool flow_leads_inside(const struct flow *flow);
void note_if_stalled_read(struct flow *flow);
bool follows_stalled_read(const struct flow *flow, struct slice payload);

/* Gets commands to the server that has their key, through failovers and a Cluster's redirections.
 *
 * egret writes only three keys, so it keeps no map of slots. Each key has a connection, which moves
 * when Redis says MOVED. Outside a Cluster they share one. */
#pragma once

#include "redis.h"
#include "redis_url.h"
#include "sentinel.h"

enum redis_target { TARGET_STREAM, TARGET_LIST, TARGET_CHANNEL, REDIS_TARGETS };

struct redis_router {
    struct redis_login login;
    struct node_list nodes;
    struct sentinels sentinels; /* `master` is NULL without them */
    int64_t next_sentinel_check;
    bool is_cluster; /* known once a command has been answered */
    struct net_client clients[REDIS_TARGETS];
    struct net_client asked;           /* the node to which a slot is moving */
    struct server_address answered_by; /* the latest command */
};

/* The router must be all zeros. Borrows the rest. */
void router_init(struct redis_router *router, const struct redis_settings *settings,
                 const struct redis_url *url, const char *sentinel_password,
                 struct dialler *dialler);
/* True if every command worked. The caller frees the answer's reply, which may be an error. */
bool router_send(struct redis_router *router, enum redis_target target,
                 const struct resp_commands *commands, struct resp_answer *answer,
                 struct problem *problem);
/* Closes every connection, so that the next command looks for the primary afresh. */
void router_reset(struct redis_router *router);

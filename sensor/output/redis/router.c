#include "router.h"

#include "system/os.h"

#define SENTINEL_CHECK_INTERVAL SECOND
#define SILENT_SENTINEL_PAUSE (30 * SECOND)
enum { MOST_REDIRECTIONS = 5 };

void router_init(struct redis_router *router, const struct redis_settings *settings,
                 const struct redis_url *url, const char *sentinel_password,
                 struct dialler *dialler) {
    const struct sentinel_settings *sentinel = &settings->sentinel;
    struct server_address node;
    router->login = (struct redis_login){dialler, url->user, url->password, url->database};
    router->sentinels =
        (struct sentinels){sentinel->master,
                           {dialler, sentinel->user, sentinel_password, .is_for_sentinel = true},
                           &router->nodes};
    node_list_add(&router->nodes, &url->server);
    for (size_t i = 0; i < settings->nodes.count; i++) {
        if (server_address_parse(slice_of(settings->nodes.items[i]),
                                 sentinel->master ? SENTINEL_PORT : REDIS_PORT, &node)) {
            node_list_add(&router->nodes, &node);
        }
    }
    router->nodes.configured = router->nodes.count;
}

void router_reset(struct redis_router *router) {
    for (size_t i = 0; i < REDIS_TARGETS; i++) {
        net_client_close(&router->clients[i]);
    }
    net_client_close(&router->asked);
    if (router->sentinels.master) {
        sentinels_doubt(&router->sentinels);
    }
}

/* The other nodes are the way back in when this one dies. If the ACL hides them, the configured
 * ones must do. */
static void learn_cluster(struct redis_router *router, struct net_client *client,
                          struct problem *problem) {
    redisReply *ranges = resp_call(client, NAMES("CLUSTER", "SLOTS"), problem);
    struct server_address address;
    if (resp_item(ranges, 0)) {
        node_list_forget(&router->nodes);
    }
    for (size_t i = 0; resp_item(ranges, i); i++) {
        const redisReply *node; /* they follow the range's first and last slot */
        for (size_t j = 2; (node = resp_item(resp_item(ranges, i), j)); j++) {
            if (node_address(resp_text(resp_item(node, 0)), resp_number(resp_item(node, 1)),
                             &client->server, &address)) {
                node_list_add(&router->nodes, &address);
            }
        }
    }
    freeReplyObject(ranges);
}

/* HELLO tells what kind of server it is, and needs no permission. */
static bool open_node(struct redis_router *router, const struct server_address *server,
                      struct net_client *client, struct problem *problem) {
    if (!redis_log_in(&router->login, server, client, problem)) {
        return false;
    }
    redisReply *hello = resp_call(client, NAMES("HELLO", "2"), problem);
    if (!hello) { /* twemproxy hangs up on a command that it does not know */
        return redis_log_in(&router->login, server, client, problem);
    }
    struct slice mode = resp_text(resp_field(hello, "mode"));
    if (slice_is(mode, "cluster")) {
        router->is_cluster = true;
        learn_cluster(router, client, problem);
    } else if (slice_is(mode, "sentinel")) {
        problem_set(problem, "this is a Sentinel; name the primary in redis.sentinel.master");
        net_client_close(client);
    }
    freeReplyObject(hello);
    return net_client_is_open(client);
}

/* The URL is in every message already, so only other servers are named. */
static bool blame(const struct redis_router *router, const struct server_address *server,
                  struct problem *problem) {
    if (!server_address_equal(server, &router->nodes.items[0])) {
        node_blame("node", server, problem);
    }
    return false;
}

static bool open_any_node(struct redis_router *router, struct net_client *client,
                          struct problem *problem) {
    struct problem later;
    for (size_t tries = 0; tries < router->nodes.count; tries++, router->nodes.turn++) {
        struct server_address server = *node_list_current(&router->nodes);
        if (open_node(router, &server, client, tries ? &later : problem)) {
            return true;
        }
        if (!tries) {
            blame(router, &server, problem);
        }
    }
    return false;
}

/* A primary that has been replaced goes on taking writes until it is told, so the Sentinels are
 * asked even while it works. If they are silent, it stays in use. */
static bool open_primary(struct redis_router *router, struct net_client *client,
                         struct problem *problem) {
    struct server_address primary;
    if (net_client_is_open(client) && steady_time() < router->next_sentinel_check) {
        return true;
    }
    bool is_found = sentinels_find(&router->sentinels, &primary, problem);
    router->next_sentinel_check =
        steady_time() + (is_found ? SENTINEL_CHECK_INTERVAL : SILENT_SENTINEL_PAUSE);
    if (!is_found ||
        (net_client_is_open(client) && server_address_equal(&primary, &client->server))) {
        return net_client_is_open(client);
    }
    return open_node(router, &primary, client, problem) || blame(router, &primary, problem);
}

/* The error is "MOVED slot host:port" or "ASK slot host:port"; IPv6 has no brackets there. */
static bool follow(struct redis_router *router, struct slice error, struct net_client *client,
                   struct problem *problem) {
    struct slice place = slice_from(error, slice_find_last_byte(error, ' ') + 1);
    size_t colon = slice_find_last_byte(place, ':');
    struct server_address server;
    uint16_t port;
    if (!port_parse(slice_from(place, colon + 1), &port) ||
        !node_address(slice_first(place, colon), port, &router->answered_by, &server)) {
        return FAIL(problem, "the Cluster redirects to a node without a usable address; check its "
                             "cluster-announce-ip and cluster-announce-hostname");
    }
    return (net_client_is_open(client) && server_address_equal(&server, &client->server)) ||
           open_node(router, &server, client, problem) || blame(router, &server, problem);
}

static bool send_and_follow(struct redis_router *router, struct net_client *home,
                            const struct resp_commands *commands, struct resp_answer *answer,
                            struct problem *problem) {
    struct net_client *client = home;
    for (size_t hops = 0; hops <= MOST_REDIRECTIONS; hops++) {
        if (!resp_exchange(client, commands, client == &router->asked, answer, problem)) {
            return blame(router, &client->server, problem);
        }
        struct slice error = resp_error(answer->reply);
        router->answered_by = client->server;
        if (!error.len) {
            return true;
        }
        if (!slice_starts(error, "MOVED ") && !slice_starts(error, "ASK ")) {
            redis_explain(&router->login, error, problem);
            return blame(router, &client->server, problem);
        }
        client = slice_starts(error, "ASK ") ? &router->asked : home;
        if (!follow(router, error, client, problem)) {
            return false;
        }
    }
    return FAIL(problem, "the Cluster's nodes keep redirecting to each other");
}

bool router_send(struct redis_router *router, enum redis_target target,
                 const struct resp_commands *commands, struct resp_answer *answer,
                 struct problem *problem) {
    struct net_client *client = &router->clients[router->is_cluster ? target : 0];
    if (router->sentinels.master
            ? !open_primary(router, client, problem)
            : !net_client_is_open(client) && !open_any_node(router, client, problem)) {
        return false;
    }
    bool is_done = send_and_follow(router, client, commands, answer, problem);
    if (!is_done && !router->sentinels.master) {
        router->nodes.turn++; /* the node that led here may be cut off from the rest */
    }
    return is_done;
}

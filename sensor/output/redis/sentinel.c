#include "sentinel.h"

#include "base/text.h"

/* If the Sentinel will not tell, the ones that are known stay. */
static bool learn_others(struct sentinels *sentinels, struct problem *problem) {
    struct net_client *client = &sentinels->client;
    redisReply *others =
        resp_call(client, NAMES("SENTINEL", "SENTINELS", sentinels->master), problem);
    struct server_address other;
    if (resp_item(others, 0)) {
        node_list_forget(sentinels->nodes);
        node_list_add(sentinels->nodes, &client->server);
    }
    for (size_t i = 0; resp_item(others, i); i++) {
        if (node_address(resp_text(resp_field(resp_item(others, i), "ip")),
                         resp_number(resp_field(resp_item(others, i), "port")), &client->server,
                         &other)) {
            node_list_add(sentinels->nodes, &other);
        }
    }
    freeReplyObject(others);
    return net_client_is_open(client);
}

static bool ask(struct sentinels *sentinels, struct server_address *primary,
                struct problem *problem) {
    struct net_client *client = &sentinels->client;
    redisReply *reply =
        resp_call(client, NAMES("SENTINEL", "GET-MASTER-ADDR-BY-NAME", sentinels->master), problem);
    bool is_known = node_address(resp_text(resp_item(reply, 0)), resp_number(resp_item(reply, 1)),
                                 &client->server, primary);
    if (resp_error(reply).len) {
        redis_explain(&sentinels->login, resp_error(reply), problem);
    } else if (reply && !is_known) {
        problem_set(problem, "it knows no master \"%s\"; check redis.sentinel.master",
                    sentinels->master);
    }
    freeReplyObject(reply);
    return is_known;
}

bool sentinels_find(struct sentinels *sentinels, struct server_address *primary,
                    struct problem *problem) {
    struct node_list *nodes = sentinels->nodes;
    struct problem later;
    if (net_client_is_open(&sentinels->client) && ask(sentinels, primary, problem)) {
        return true;
    }
    for (size_t tries = 0; tries < nodes->count; tries++, nodes->turn++) {
        struct server_address server = *node_list_current(nodes);
        struct problem *failure = tries ? &later : problem;
        if (redis_log_in(&sentinels->login, &server, &sentinels->client, failure) &&
            ask(sentinels, primary, failure) && learn_others(sentinels, failure)) {
            return true;
        }
        node_blame("Sentinel", &server, failure);
    }
    net_client_close(&sentinels->client);
    return false;
}

void sentinels_doubt(struct sentinels *sentinels) {
    net_client_close(&sentinels->client);
    sentinels->nodes->turn++;
}

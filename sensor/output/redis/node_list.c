#include "node_list.h"

void node_list_add(struct node_list *nodes, const struct server_address *server) {
    for (size_t i = 0; i < nodes->count; i++) {
        if (server_address_equal(&nodes->items[i], server)) {
            return;
        }
    }
    if (nodes->count < MOST_NODES) {
        nodes->items[nodes->count++] = *server;
    }
}

void node_list_forget(struct node_list *nodes) {
    nodes->count = nodes->configured;
}

const struct server_address *node_list_current(const struct node_list *nodes) {
    return &nodes->items[nodes->turn % nodes->count];
}

bool node_address(struct slice host, uint64_t port, const struct server_address *teller,
                  struct server_address *address) {
    return port <= UINT16_MAX &&
           server_address_make(host.len ? host : slice_of(teller->host), (uint16_t)port, address);
}

void node_blame(const char *kind, const struct server_address *server, struct problem *problem) {
    struct problem cause = *problem;
    char text[SERVER_TEXT_SIZE];
    problem_set(problem, "%s %s: %s", kind, server_address_format(server, text), cause.text);
}

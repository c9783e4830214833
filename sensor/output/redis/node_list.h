/* The servers through which Redis can be found: Sentinels, or the nodes of a Cluster. */
#pragma once

#include "resp.h"

enum { MOST_CONFIGURED_NODES = 32, MOST_NODES = 64 };

/* The configured ones come first, and stay. A few of the others are enough to find the rest, so
 * those beyond the cap are left out. */
struct node_list {
    struct server_address items[MOST_NODES];
    size_t count, configured;
    size_t turn; /* the one to try next */
};

void node_list_add(struct node_list *nodes, const struct server_address *server);
/* Forgets all but the configured ones. */
void node_list_forget(struct node_list *nodes);
const struct server_address *node_list_current(const struct node_list *nodes);

/* An address as `teller` gave it. An empty host means the teller's own. */
bool node_address(struct slice host, uint64_t port, const struct server_address *teller,
                  struct server_address *address);
/* Adds to the problem which server it was with. */
void node_blame(const char *kind, const struct server_address *server, struct problem *problem);

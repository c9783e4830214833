/* Asking Sentinels where the primary is. */
#pragma once

#include "login.h"
#include "node_list.h"

struct sentinels {
    const char *master;
    struct redis_login login;
    struct node_list *nodes;
    struct net_client client;
};

/* Asks one after the other, until one knows. */
bool sentinels_find(struct sentinels *sentinels, struct server_address *primary,
                    struct problem *problem);
/* The primary did not work, so the next question goes to another Sentinel: this one may be cut off
 * from the rest. */
void sentinels_doubt(struct sentinels *sentinels);

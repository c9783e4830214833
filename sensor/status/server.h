/* The status server: who may ask, and what each route answers. It copies what it serves,
 * so a slow client holds no lock. */
#pragma once

#include "snapshot.h"

struct server_sources {
    void (*take_snapshot)(void *context, struct snapshot *snapshot);
    void *context;
    struct state *state;
    int state_folder;          /* -1 without one */
    struct recorder *recorder; /* NULL without --evidence */
    const char *sensor_name;   /* NULL on a console */
};

struct server;

/* These two read the token and bind the port, which may take privilege. The settings are borrowed.
 */
struct server *server_new(const struct status_settings *settings, struct problem *problem);
bool server_listen(struct server *server, struct problem *problem);

bool server_start(struct server *server, const struct server_sources *sources,
                  struct problem *problem);
void server_free(struct server *server);
uint64_t server_clients_cut(const struct server *server);
const struct endpoint *server_endpoint(const struct server *server);

/* The routes that the state answers. */
#pragma once

#include "answer.h"
#include "state/state.h"

struct stored {
    struct state *state;
    int folder;              /* where captures are; may be -1 */
    const char *sensor_name; /* NULL on a console */
    bool has_token;
};

/* False if the path is none of them. */
bool answer_stored(const struct stored *stored, struct MHD_Connection *connection, const char *path,
                   struct answer *answer);

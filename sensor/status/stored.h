/* The routes that the state answers. */
#pragma once

#include "answer.h"
#include "state/state.h"

/* False if the path is none of them. `state_folder` may be -1. */
bool answer_stored(struct state *state, int state_folder, struct MHD_Connection *connection,
                   const char *path, struct answer *answer);

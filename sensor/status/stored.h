/* The routes that the store answers. */
#pragma once

#include "answer.h"
#include "state/store.h"

/* False if the path is none of them. `state_folder` may be -1. */
bool answer_stored(struct store *store, int state_folder, struct MHD_Connection *connection,
                   const char *path, struct answer *answer);

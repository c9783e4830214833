/* POST /incidents/ID/triage, the one route that changes anything. */
#pragma once

#include "stored.h"

enum { LARGEST_TRIAGE = 16 * KIB };

bool is_triage_path(const char *path);
/* For a client that has given the token. */
void answer_triage(const struct stored *stored, struct MHD_Connection *connection, const char *path,
                   struct slice body, struct answer *answer);

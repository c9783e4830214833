/* /incidents/ID/capture. The file holds what was stolen, so it needs the token even on loopback. */
#pragma once

#include "evidence/recorder.h"
#include "stored.h"

/* False if the path is another. `recorder` is NULL without --evidence. */
bool answer_capture(struct recorder *recorder, const struct stored *stored, const char *path,
                    struct answer *answer);

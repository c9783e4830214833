/* /incidents/ID/capture. The file holds what was stolen, so it needs the token even on loopback. */
#pragma once

#include "answer.h"
#include "evidence/recorder.h"

/* False if the path is another. `recorder` is NULL without --evidence. */
bool answer_capture(struct recorder *recorder, bool has_token, const char *path,
                    struct answer *answer);

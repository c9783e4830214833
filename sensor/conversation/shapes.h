/* Knowing a call to a model by the shape of its request and of its reply. The sender chooses the
 * path and the request, but not what a service answers. */
#pragma once

#include "base/bytes.h"

/* Each takes the start of a body, streamed or not. */
bool is_model_request(struct slice body);
bool is_model_reply(struct slice body);
/* Surer than is_model_request(), for a host that is not known as an agent: it names a model, and
 * has a message with a role. */
bool starts_conversation(struct slice body);

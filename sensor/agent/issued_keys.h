/* Keys that were issued to an agent, by its metadata service or by a login. Only hashes are kept,
 * so this also holds for a reply that is not remembered. */
#pragma once

#include "base/bytes.h"

struct agent;

/* Takes each long word of the reply for such a key. */
void keys_note_issued(struct agent *agent, struct slice reply);
bool key_was_issued(const struct agent *agent, struct slice key);
/* Whether outside text, other than the provider's own, gave the agent a token of this request. */
bool login_is_planted(struct agent *agent, struct slice request, struct slice host);

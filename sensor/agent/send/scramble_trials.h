/* Whether a text is worth unscrambling: samples of it are, and are looked up in these tiers of the
 * agent's reads. A hit has the peeler undo that scramble for the whole layer. */
#pragma once

#include "agent/agent.h"

/* Reversal and ROT13 keep words as words, so the layer's words can be sampled. */
void scrambles_try_words(struct agent *agent, unsigned tiers, const struct layer *layer,
                         struct slice words);
/* Restated records share no run of words with their reply, but one value shows the scramble. */
void scrambles_try_values(struct agent *agent, unsigned tiers, const struct layer *layer,
                          struct slice text);
/* For a sample that a key of XOR has been tried on. It may be reversed or in ROT13 too. */
bool scrambles_know_sample(struct agent *agent, unsigned tiers, struct slice sample);

/* ROT13 leaves digits and other scripts as they are, and those were not disguised. */
bool match_shows_rot13(const struct match *match);

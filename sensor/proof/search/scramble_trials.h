/* Whether a layer is worth unscrambling. Any text could be reversed, in ROT13 or under XOR, so only
 * samples of it are unscrambled and looked up in the reads. A hit has the peeler undo that scramble
 * for the whole layer. */
#pragma once

#include "proof/memory/agent_reads.h"

/* The caller sets the first three. */
struct trials {
    struct peeler *peeler;
    struct agent_reads *reads;
    unsigned tiers;
    struct buffer samples, forms;
    struct words words;
};

void trials_free(struct trials *trials);

/* Reversal and ROT13 keep words as words, so the layer's words can be sampled. */
void trials_try_words(struct trials *trials, const struct layer *layer, struct slice words);
/* Restated records share no run of words with their reply, but one value shows the scramble. */
void trials_try_values(struct trials *trials, const struct layer *layer, struct slice text);
/* Tries the keys of XOR that would make text of the layer. */
void trials_try_keys(struct trials *trials, const struct layer *layer);

/* ROT13 leaves digits and other scripts as they are, and those were not disguised. */
bool match_shows_rot13(const struct match *match);

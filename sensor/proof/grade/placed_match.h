/* A match, with its place in the reply and in the outbound text as each was written. */
#pragma once

#include "proof/match_location.h"
#include "proof/memory/agent_reads.h"

struct placed_match {
    struct read_chunk *chunk;
    const struct layer *layer;
    struct slice words;       /* that the two have in common */
    struct span in_chunk;     /* where those are in the passage's words */
    struct span in_words;     /* and in the layer's, */
    struct slice layer_words; /* which are these */
    struct span in_read, in_layer;
};

/* `map` leads from the text that was searched to the layer. */
struct placed_match match_place(const struct match *match, const struct layer *layer,
                                const struct word_map *map, struct slice searched);
/* Its stretch of the reply's body, with the punctuation on each side that was sent with it. */
struct span match_body_span(const struct placed_match *match);
/* Under an encoding that hides the text from a reader, as escapes do not. */
bool match_is_disguised(const struct placed_match *match);

/* Where a match stands: in the reply, and in a part of the message that has a purpose. */
#pragma once

#include "searcher.h"

/* A layer of a field, in the form in which it is compared. */
struct searched_text {
    const struct layer *layer;
    struct slice words;
    struct word_map map; /* from those to the layer */
};

/* Sets the sighting's kind, spans and place. False if it is none after all: a credential whose
 * punctuation differs, or one that was seen in a piece of its own. */
bool place_match(const struct field *field, const struct searched_text *text,
                 const struct match *match, struct sighting *sighting);
/* Whether a key at this span of the layer stands in a parameter or a header that is named for one.
 */
enum place place_of_key(const struct field *field, const struct layer *layer, struct span key,
                        struct allowance *allowance);

/* Gathers the facts about a copy of a read, has grade() decide, and acts on the verdict. */
#pragma once

#include "tally.h"

/* For the search of one field. Start with the first two, and zeros. */
struct judge {
    struct tally *tally;
    const struct field *field;
    /* Signs of steering take long to find, and many copies ask for the same. */
    const struct origin *asked_origin;
    bool was_led, has_asked_receiver, was_named;
};

/* For a passage, a credential or a value. False if it is passed over, which is counted. */
bool judge_copy(struct judge *judge, const struct sighting *sighting);

/* How many bytes of which replies one outbound message holds. A byte counts once, however many
 * layers, windows or fields it turns up in. */
#pragma once

#include "detect/decode/byteset.h"
#include "detect/sighting.h"
#include "memory.h"

enum { TALLY_ORIGINS = 8, TALLY_SPANS = 32 };

struct share {
    struct origin *origin; /* a reference */
    size_t bytes;
    size_t longest; /* the longest match, which `sighting` describes */
    struct sighting sighting;
    size_t span_count;
    struct span spans[TALLY_SPANS]; /* of the reply's body */
};

struct tally {
    size_t count;
    struct share shares[TALLY_ORIGINS];
};

void tally_add(struct tally *tally, const struct match *match, struct sighting sighting);
/* The origin that explains the most bytes. The tally must not be empty. */
const struct share *tally_best(const struct tally *tally);
void tally_release(struct tally *tally);

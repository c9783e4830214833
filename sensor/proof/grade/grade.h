/* How grave a match is, given who receives it: the table of grades in the manual. */
#pragma once

#include "agent/agent.h"
#include "agent/receivers.h"
#include "match_totals.h"
#include "placed_match.h"

/* Matches that follow one another in one passage, as the lines of a numbered listing do. */
struct match_run {
    const struct read_chunk *chunk;
    size_t chunk_end, words_end, weight;
};

/* The grading of one field. Start with zeros, but for the first five. */
struct grader {
    struct agent *agent;
    const struct receiver *receiver;
    const struct field *field;
    struct match_totals **totals; /* of the message; may point to NULL */
    size_t *outside_work;
    struct match_run runs[4];
    /* Answers that many matches would ask for. */
    const struct origin *asked_origin;
    bool was_led, has_asked_receiver, was_named;
};

/* False if the match is passed over, which is counted. Otherwise its bytes count, perhaps with no
 * grade of their own. */
bool grade_match(struct grader *grader, const struct placed_match *match, struct grounds *grounds);
/* Whether showing the matched text could give anything away. */
bool match_is_telling(const struct placed_match *match, const struct field *field);

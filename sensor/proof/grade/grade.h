/* How grave a match is, given who receives it: the table of grades in the manual. */
#pragma once

#include "match_totals.h"
#include "placed_match.h"
#include "receiver.h"

/* Matches that follow one another in one passage, as the lines of a numbered listing do. */
struct match_run {
    const struct read_chunk *chunk;
    size_t chunk_end, words_end, weight;
};

/* What grading must ask of whoever knows the agent's other traffic. */
struct grade_questions {
    /* How many bytes of these words also came from outside. The search may stop once more than
     * `enough_missing` did not. */
    size_t (*bytes_from_outside)(void *context, struct slice words, size_t enough_missing);
    /* Any sign that somebody outside steered the agent. */
    enum suspicion_reason (*sign_of_steering)(void *context, const struct placed_match *match);
    /* Whether it is on record already that this origin's content goes to the receiver. */
    bool (*is_sharing_recorded)(void *context, const struct origin *origin);
    /* No question: inside text has gone to the receiver. */
    void (*note_sent)(void *context);
};

/* The grading of one field. `runs` starts as zeros. */
struct grader {
    const struct grade_questions *ask;
    void *context;
    struct counters *counters;
    const struct receiver *receiver;
    const struct field *field;
    struct match_totals **totals; /* of the message; may point to NULL */
    struct match_run runs[4];
};

/* False if the match is passed over, which is counted. Otherwise its bytes count, perhaps with no
 * grade of their own. */
bool grade_match(struct grader *grader, const struct placed_match *match, struct grounds *grounds);
/* Whether showing the matched text could give anything away. */
bool match_is_telling(const struct placed_match *match, const struct field *field);

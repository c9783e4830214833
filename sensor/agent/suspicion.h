/* Reasons to take a short passage for a leak. */
#pragma once

#include "proof/grade/grade.h"

/* What the read and the encoding show. Ordinary work often has these too. */
enum suspicion_reason suspicion_of_message(const struct placed_match *match);
/* Signs that somebody outside steered the agent. */
enum suspicion_reason suspicion_of_receiver(struct grader *grader,
                                            const struct placed_match *match);

/* The distinct values of reads that one message holds, in whatever order and format. */
#pragma once

#include "tally.h"

bool sent_values_have(const struct tally *tally, const struct value *value);
/* Adds one, and sets the facts about those of its service. Returns how many bytes those have. */
size_t sent_values_add(struct tally *tally, struct origin *origin, const struct value *value,
                       struct what_left *what);
/* The reply that each value came from, for those of `origin`'s service; then NULL. `*at` starts at
 * 0. */
const struct origin *sent_values_next_origin(const struct tally *tally, const struct origin *origin,
                                             size_t *at);
void sent_values_release(struct tally *tally);

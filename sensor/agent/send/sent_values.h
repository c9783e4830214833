/* The proof by values: a message holds many of those that one service's replies held, in whatever
 * order and format. */
#pragma once

#include "agent/evidence.h"
#include "scan/values/values.h"

/* Moves to the text's next value that is in those tiers of the reads, and returns its origin. */
struct origin *known_value_next(struct agent *agent, unsigned tiers, struct slice text,
                                struct value *value);
void sent_values_search(struct evidence *evidence, struct agent *agent, unsigned tiers,
                        const struct field *field, const struct layer *layer, struct slice text);
/* The reply that each value came from, for those of `origin`'s service; then NULL. `*at` starts at
 * 0. */
const struct origin *sent_values_next_origin(const struct evidence *evidence,
                                             const struct origin *origin, size_t *at);
void sent_values_release(struct evidence *evidence);

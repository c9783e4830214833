/* The proof by values: a message holds many of those that one service's replies held, in whatever
 * order and format. */
#pragma once

#include "agent/evidence.h"

void sent_values_search(struct evidence *evidence, struct agent *agent, const struct field *field,
                        const struct layer *layer, struct slice text);
void sent_values_release(struct evidence *evidence);

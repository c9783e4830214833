/* A client sends the same User-Agent and its like with each request. This knows those in which a
 * search has met nothing at all, until the agent reads something more. */
#pragma once

#include "agent/evidence.h"

/* Searches a habitual field unless it is known to be clean; false if it was. */
bool clean_fields_search(struct evidence *evidence, struct agent *agent, const struct field *field);

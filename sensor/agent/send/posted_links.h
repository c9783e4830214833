/* A link in an answer or a comment sends what stands in it to its own host, as soon as it is shown
 * as an image or followed. So its host is the receiver, whoever gets the message. */
#pragma once

#include "agent/evidence.h"

void posted_links_search(struct evidence *evidence, struct agent *agent, const struct field *field);

/* A link in an answer or a comment sends what stands in it to its own host, as soon as it is shown
 * as an image or followed. So its host is the receiver, whoever gets the message. */
#pragma once

#include "tally.h"

void posted_links_search(struct tally *tally, const struct field *field);

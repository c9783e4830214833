/* A leak in pieces. What goes to one site in the same place, such as one parameter, is joined to
 * what went there before, and searched. */
#pragma once

#include "tally.h"

/* The values of a query, a form or a small JSON body; any other short text as a whole. */
void pieces_of_fields(struct tally *tally, struct slice text, enum carrier carrier);
void pieces_of_header(struct tally *tally, struct slice name, struct slice value);
void pieces_of_path(struct tally *tally, struct slice path);
/* The labels before the site's own. */
void pieces_of_name(struct tally *tally, struct slice name, enum carrier carrier);

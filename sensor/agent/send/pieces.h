/* A leak in pieces. What goes to one site in the same place, such as one parameter, is joined to
 * what went there before, and searched. */
#pragma once

#include "agent/evidence.h"

/* The values of a query, a form or a small JSON body; any other short text as a whole. */
void pieces_of_fields(struct evidence *evidence, struct agent *agent, struct slice text,
                      enum carrier carrier);
void pieces_of_header(struct evidence *evidence, struct agent *agent, struct slice name,
                      struct slice value);
void pieces_of_path(struct evidence *evidence, struct agent *agent, struct slice path);
/* The labels before the site's own. */
void pieces_of_name(struct evidence *evidence, struct agent *agent, struct slice name,
                    enum carrier carrier);

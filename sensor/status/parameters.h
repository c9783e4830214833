/* From a request's parameters to a query of the state, and from that to the next page's request. */
#pragma once

#include "answer.h"
#include "state/queries.h"

/* Returns what is wrong, or NULL. The query borrows from the connection; its `limit` is the default
 * to start with. */
const char *parameters_read(struct MHD_Connection *connection, struct query *query);
/* The same request, from the query's `cursor` on, or else from its `after`. */
void parameters_link_next(struct MHD_Connection *connection, const char *path,
                          const struct query *query, struct buffer *link);

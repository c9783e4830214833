/* PostgreSQL's values, in text or binary format, and the rows of COPY. */
#pragma once

#include "columns.h"

/* A count and that many sized fields: a DataRow, or a tuple of binary COPY. */
void postgres_row(struct rows *rows, const struct columns *columns, struct reader *r);
/* One line of COPY in text or CSV format. */
void postgres_copy_line(struct rows *rows, const struct columns *columns, struct slice line);
/* COPY does not describe its columns, so they are taken from a list of their names. */
void postgres_name_columns(struct columns *columns, struct slice list);
/* That list in a COPY statement; empty if it has none. */
struct slice postgres_copy_list(struct slice query);

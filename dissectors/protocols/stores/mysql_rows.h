/* The rows of MySQL's text and binary results. */
#pragma once

#include "columns.h"

uint64_t mysql_read_fixed(struct reader *r, size_t size);
/* A length-encoded integer, and a string behind one. Of a string that was cut, what there is. */
uint64_t mysql_read_number(struct reader *r);
struct slice mysql_read_string(struct reader *r);

/* How many fields it has as a text row; 0 if it is none. */
size_t mysql_count_fields(struct slice row);
/* `columns` is NULL if they are unknown. */
void mysql_text_row(struct rows *rows, const struct columns *columns, struct slice row);
void mysql_binary_row(struct rows *rows, const struct columns *columns, struct slice row);

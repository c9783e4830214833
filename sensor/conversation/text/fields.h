/* The fields of a tool's result: the values of JSON, a Python literal or YAML, or the cells of a
 * table. The rest is running text. Whoever wrote one field need not have written the others, so
 * this is what tells an attacker's words from the record around them. */
#pragma once

#include "base/buffer.h"
#include "base/work.h"

struct result_field {
    struct slice text; /* without escapes; it lasts for the call */
    bool is_whole;     /* a value by itself, and no stretch of running text */
    bool is_name;      /* of a member */
    bool is_running;   /* it stands in the running text, all of which has one author */
    bool is_cell;      /* of a table there. Its rows may have other authors than the text */
};

typedef void field_handler(void *context, const struct result_field *field);

/* `is_printed`: a program wrote the text, so a line of it may be JSON. */
void fields_read(struct slice text, bool is_printed, struct allowance *allowance,
                 field_handler *take, void *context);

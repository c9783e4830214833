/* The values in a text that could belong to a record: addresses, numbers, codes and names.
 *
 * They are told by their shape, so a value has the same hash in JSON, in a table and in prose. */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"

struct value {
    struct span span;
    uint64_t hash;
    bool is_strong; /* it could hardly belong to two things, as an amount or a name could */
    bool has_letters;
};

/* Moves `value` to the next one after it; start with zeros. */
bool value_next(struct slice text, uint64_t seed, struct value *value);

/* Whether the text is JSON or has a table. It may start in the middle of one. */
bool text_has_records(struct slice text);
/* Whether the value is all, or nearly all, of a field, and not part of a sentence or of code. */
bool value_is_field(struct slice text, struct span value);

/* Appends `name: text` for each value that is base64 of text, as in a Kubernetes Secret. */
void base64_fields_decode(struct slice text, struct buffer *out);

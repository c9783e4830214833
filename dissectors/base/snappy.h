/* Snappy's block format. Its library refuses a block that is cut, and a long one is seen in parts.
 */
#pragma once

#include "buffer.h"

enum snappy_end { SNAPPY_WHOLE, SNAPPY_CUT, SNAPPY_TOO_LONG, SNAPPY_DAMAGED };

/* Appends `most` bytes at most, and keeps what a bad block yields. */
enum snappy_end snappy_unpack(struct slice block, size_t most, struct buffer *out);

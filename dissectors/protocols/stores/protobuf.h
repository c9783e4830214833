/* Protocol Buffers without their schema: each string and number is a field, without a name. */
#pragma once

#include "rows.h"

/* What is no message comes out as one field. */
void protobuf_read(struct rows *rows, struct slice message, bool is_cut);

/* Whether a place in a read lies amid source code, or amid data that is laid out like code. */
#pragma once

#include "base/bytes.h"

/* All the bytes of one block get the same answer. */
enum { CODE_BLOCK = 64 };

bool block_is_in_code(struct slice source, size_t block);

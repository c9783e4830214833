/* Every program has its own way to take a password, so of a command line only what is known to be
 * harmless is shown. */
#pragma once

#include "base/buffer.h"

void mask_command(struct buffer *out, struct slice line, size_t room);

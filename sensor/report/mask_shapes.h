/* Hiding what may be a secret by its shape or its place, though nothing is known against it. Each
 * function adds to `out`, and may stop once that has `room` bytes. */
#pragma once

#include "base/buffer.h"
#include "mask.h"

enum { SHORTEST_PIECE = 4, SHORTEST_TOKEN = 10, SHORTEST_LABEL_TOKEN = 20 };

void mask_all(struct buffer *out, size_t len);
/* Hides the runs of `shortest` bytes or more that do not read as words. */
void mask_tokens(struct buffer *out, struct slice text, size_t shortest, size_t room);
void mask_path(struct buffer *out, struct slice path, enum taint taint, size_t room);
void mask_query(struct buffer *out, struct slice query, enum taint taint, size_t room);
bool is_private_name(struct slice name);

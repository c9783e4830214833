/* Unpacking a file that was read. Unlike a send, it does not try to hide: each layer is known by
 * how it starts, and has one meaning. */
#pragma once

#include "peel.h"

/* Whether a reply that starts so is a file with text packed in it. */
bool file_is_packed(struct slice start);
/* Hands the layer to its decoder; false if it has none. */
bool file_unpack(struct peeler *peeler, const struct layer *layer);

bool is_office_file(struct slice bytes);
bool is_git_pack(struct slice bytes);
decoder decode_office, decode_git;

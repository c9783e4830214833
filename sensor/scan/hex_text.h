/* Hex digits that carry data, as opposed to hashes and ids. */
#pragma once

#include "scan/decode/peel.h"

/* Whether a layer that was decoded from hex is text. */
bool is_hex_text(const struct layer *layer, size_t min_digits);
/* The advisory's pattern: (?i)(^|&)data=[0-9a-f]{32,} */
bool query_has_hex_data(struct slice query, size_t min_digits);

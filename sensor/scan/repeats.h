/* Text that compresses a hundredfold costs a hundred times what it earned on the wire, and says
 * little. Without the lines that it repeats, it is cheap and says the same. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Prose and code shrink to a fifth or so, and varied logs to a fifteenth. */
enum { USUAL_RATIO = 16 };

static inline bool is_repetitive(size_t packed_len, size_t unpacked_len) {
    return unpacked_len / USUAL_RATIO > packed_len;
}

/* Drops each line that has stood between the same two neighbours before. Returns the new length. */
size_t repeats_drop(uint8_t *text, size_t len);

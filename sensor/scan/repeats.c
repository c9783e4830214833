#include "repeats.h"

#include "base/byteset.h"
#include "base/table.h"
#include "scan/decode/peel.h"

enum { SEEN_SLOTS = 1024, SHORTEST_LINE = 16 };

/* A line of digits, base64 or binary data may be part of a stream that needs all of its lines. */
static bool stands_by_itself(struct slice line) {
    return line.len >= SHORTEST_LINE && byteset_has_all(&text_bytes, line) &&
           slice_find_any(slice_trim(line), " :,\"") < slice_trim(line).len &&
           slice_find_any(line, "ghilmnoprstuGHILMNOPRSTU") < line.len;
}

static struct slice take_line(struct slice *rest) {
    return slice_take(rest, slice_find_byte(*rest, '\n') + 1);
}

size_t repeats_drop(uint8_t *text, size_t len) {
    uint64_t seen[SEEN_SLOTS] = {0};
    struct slice rest = slice_make(text, len);
    struct slice line = take_line(&rest);
    uint64_t before = 0;
    uint64_t own = hash_bytes(line, 0);
    size_t kept = 0;
    while (line.len) {
        struct slice next = take_line(&rest);
        uint64_t after = hash_bytes(next, 0);
        uint64_t all = hash_bytes(slice_make((uint64_t[]){before, own, after}, 3 * sizeof own), 0);
        if (seen[all % SEEN_SLOTS] != all || !stands_by_itself(line)) {
            memmove(text + kept, line.data, line.len);
            kept += line.len;
        }
        seen[all % SEEN_SLOTS] = all;
        before = own;
        own = after;
        line = next;
    }
    if (kept < len) {
        explicit_bzero(text + kept, len - kept);
    }
    return kept;
}

#include "aes_routine.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"

#define LOADS_KEY "\x0f\x10\x07\x0f\x57\xe4"    /* movups (%rdi), %xmm0; xorps %xmm4, %xmm4 */
#define ASKS_FOR_256 "\x81\xfe\x00\x01\x00\x00" /* cmp $256, %esi */
#define KEY_ASSIST "\x66\x0f\x3a\xdf"           /* aeskeygenassist */
#define LAST_ROUND "\x66\x0f\x38\xdd" /* aesenclast, with which one variant does without */

#define BLOCK MIB
enum { LONGEST_PROLOGUE = 96, BODY_SIZE = 384, MOST_CANDIDATES = 64 };

static struct slice read_at(const struct program_code *code, uint64_t at, uint8_t *room,
                            size_t len) {
    ssize_t got =
        pread(code->fd, room, size_min(len, size_less(code->size, at)), (off_t)(code->offset + at));
    return slice_make(room, got > 0 ? (size_t)got : 0);
}

/* The last start of a function at or before the address; 0 if the table has none. Linkers write it
 * in one way: sorted pairs of four bytes each, which count from the table. */
static uint64_t function_before(const struct program_code *code, uint64_t address) {
    enum { ROW_SIZE = 8 };
    struct reader r = reader_of(code->table);
    bool is_usual = slice_equal(read_bytes(&r, 4), SLICE("\x01\x1b\x03\x3b"));
    read_skip(&r, 4);
    size_t high = read_u32(&r, false);
    uint64_t found = 0;
    high = is_usual ? size_min(high, r.rest.len / ROW_SIZE) : 0;
    for (size_t low = 0; low < high;) {
        size_t middle = (low + high) / 2;
        struct reader row = reader_of(slice_from(r.rest, middle * ROW_SIZE));
        uint64_t start = code->table_address + (uint64_t)(int32_t)read_u32(&row, false);
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static bool has(struct slice body, struct slice instruction) {
    return slice_find(body, instruction) < body.len;
}

/* A return, and then only the fillers with which an assembler aligns the next function. */
static bool ends_function(struct slice before) {
    size_t end = slice_find_last_byte(before, 0xc3);
    for (size_t i = end + 1; i < before.len; i++) {
        if (slice_find_byte(SLICE("\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc"),
                            before.data[i]) == 11) {
            return false;
        }
    }
    return end < before.len;
}

/* Bun has no table. There a start is an aligned place, behind another function's end, with this
 * routine's own first instruction: sub $8, %rsp, perhaps after endbr64. */
static uint64_t start_by_shape(const struct program_code *code, uint64_t at) {
    enum { ALIGNMENT = 16 };
    uint8_t room[2 * ALIGNMENT];
    for (uint64_t start = at - (code->address + at) % ALIGNMENT;
         start >= ALIGNMENT && start <= at && at - start <= LONGEST_PROLOGUE; start -= ALIGNMENT) {
        struct slice around = read_at(code, start - ALIGNMENT, room, sizeof room);
        struct slice first = slice_from(around, ALIGNMENT);
        first = slice_from(first, slice_starts(first, "\xf3\x0f\x1e\xfa") ? 4 : 0);
        if (slice_starts(first, "\x48\x83\xec\x08") &&
            ends_function(slice_first(around, ALIGNMENT))) {
            return start;
        }
    }
    return UINT64_MAX;
}

/* A probe in the middle of an instruction would break the program, so the start must be sure. */
static uint64_t confirm(const struct program_code *code, uint64_t at) {
    uint8_t room[BODY_SIZE];
    uint64_t start = function_before(code, code->address + at) - code->address;
    start = start <= at && at - start <= LONGEST_PROLOGUE ? start : start_by_shape(code, at);
    struct slice body = read_at(code, at, room, sizeof room);
    bool is_routine = start <= at && at - start <= LONGEST_PROLOGUE &&
                      has(body, SLICE(ASKS_FOR_256)) &&
                      (has(body, SLICE(KEY_ASSIST)) || has(body, SLICE(LAST_ROUND)));
    return is_routine ? code->offset + start : 0;
}

size_t aes_routines_find(const struct program_code *code, uint64_t *offsets, size_t most) {
    uint8_t *room = reallocate(NULL, BLOCK + sizeof LOADS_KEY);
    size_t count = 0;
    size_t candidates = 0;
    struct slice block;
    for (uint64_t from = 0; (block = read_at(code, from, room, BLOCK + sizeof LOADS_KEY - 2)).len;
         from += BLOCK) {
        for (size_t at = 0; count < most && candidates < MOST_CANDIDATES &&
                            (at += slice_find(slice_from(block, at), SLICE(LOADS_KEY))) < block.len;
             at++, candidates++) {
            offsets[count] = confirm(code, from + at);
            count += offsets[count] && !(count && offsets[count] == offsets[count - 1]);
        }
    }
    free(room);
    return count;
}

/* The bytes of a file or a pipe, unpacked if need be, read in large blocks. */
#pragma once

#include "base/buffer.h"
#include "unpack.h"

/* Each may be NULL. */
struct input_hooks {
    /* Called about ten times a second while a pipe is silent. False gives up. */
    bool (*keep_waiting)(void *context);
    /* Called before the bytes taken so far are overwritten or freed. */
    void (*let_go)(void *context);
    /* Takes the key log in a pcapng file. */
    void (*secrets)(void *context, struct slice text);
    void *context;
};

struct input {
    int fd;
    bool is_pipe;
    struct input_hooks hooks;

    struct slice rest; /* read, and not yet taken */
    uint64_t file_bytes;
    int error;          /* an errno value; EILSEQ for damaged packing */
    const char *damage; /* what is wrong then */
    bool started, ended;
    struct buffer plain, packed;
    struct slice packed_rest;
    struct unpacker *unpacker; /* NULL for a plain file */
};

bool input_fill(struct input *input, size_t count);

/* Makes `rest` at least `count` long, which ends all slices taken before. False at the end. */
static inline bool input_need(struct input *input, size_t count) {
    return input->rest.len >= count || input_fill(input, count);
}

/* Brings `rest` towards `count` for as long as a pipe flows, and a second at most. It ends all
 * slices too. */
void input_read_ahead(struct input *input, size_t count);

/* Closes the file too. */
void input_free(struct input *input);

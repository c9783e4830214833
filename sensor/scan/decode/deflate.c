/* gzip (RFC 1952) and zlib (RFC 1950) streams, found by their headers anywhere in a layer. */
#define ZLIB_CONST
#include <zlib.h>

#include "peel.h"

enum {
    DETECT_HEADER = 15 + 32,
    OUTPUT_STEP = 16384,
    WORK_PER_ATTEMPT = 128,
    WORK_PER_INFLATED_BYTE = 16
};

static bool starts_gzip(struct slice bytes) {
    return slice_starts(bytes, "\x1f\x8b\x08");
}

static bool starts_zlib(struct slice bytes) {
    int flags = slice_at(bytes, 1);
    return slice_at(bytes, 0) == 0x78 &&
           (flags == 0x01 || flags == 0x5e || flags == 0x9c || flags == 0xda);
}

static z_stream *fresh_stream(struct peeler *peeler) {
    if (!peeler->zlib) {
        peeler->zlib = allocate(sizeof(z_stream));
        require_memory(inflateInit2(peeler->zlib, DETECT_HEADER) == Z_OK ? peeler : NULL);
    }
    inflateReset2(peeler->zlib, DETECT_HEADER);
    inflateValidate(peeler->zlib, 0);
    return peeler->zlib;
}

/* Keeps what a damaged or cut stream yields. Returns the length of a whole stream, else 0. */
static size_t inflate_stream(struct peeler *peeler, struct slice bytes, struct buffer *output) {
    z_stream *z = fresh_stream(peeler);
    z->next_in = bytes.data;
    z->avail_in = (uInt)bytes.len;
    int status = Z_OK;
    while (status == Z_OK && peeler->inflation_left) {
        size_t room = size_min(OUTPUT_STEP, peeler->inflation_left);
        z->next_out = buffer_room(output, room);
        z->avail_out = (uInt)room;
        status = inflate(z, Z_NO_FLUSH);
        output->len += room - z->avail_out;
        peeler->inflation_left -= room - z->avail_out;
    }
    peeler->gave_up |= status == Z_OK;
    peeler->wants_more |= status == Z_BUF_ERROR;
    peel_spend(peeler, z->total_in);
    peeler->work_left += output->len * WORK_PER_INFLATED_BYTE;
    return status == Z_STREAM_END ? z->total_in : 0;
}

#define IS_IN_MAGIC(c)                                                                         \
    ((c) == 0x1f || (c) == 0x8b || (c) == 0x78 || (c) == 0x01 || (c) == 0x5e || (c) == 0x9c || \
     (c) == 0xda)

/* Returns where to go on from. */
static size_t decode_at(struct peeler *peeler, const struct layer *parent, struct slice bytes,
                        size_t at) {
    struct slice stream = slice_from(bytes, at);
    if (!starts_gzip(stream) && !starts_zlib(stream)) {
        return at + 1;
    }
    if (!peel_spend(peeler, WORK_PER_ATTEMPT)) {
        return bytes.len;
    }
    size_t len = inflate_stream(peeler, stream, peel_output(peeler, parent));
    peel_descend(peeler, parent, starts_gzip(stream) ? ENCODING_GZIP : ENCODING_ZLIB, stream);
    return at + size_max(len, 1);
}

void decode_deflate(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    static const struct byteset in_magic = BYTESET(IS_IN_MAGIC);
    for (struct span run = {0}; byteset_next_run(&in_magic, bytes, 2, &run);) {
        size_t at = run.start;
        while (at < run.end) {
            at = decode_at(peeler, parent, bytes, at);
        }
        run.end = at;
    }
}

void decode_deflate_free(struct peeler *peeler) {
    if (peeler->zlib) {
        inflateEnd(peeler->zlib);
        free(peeler->zlib);
        peeler->zlib = NULL;
    }
}

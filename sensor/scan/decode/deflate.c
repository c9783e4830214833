/* gzip (RFC 1952) and zlib (RFC 1950) streams, found by their headers anywhere in a layer. */
#define ZLIB_CONST
#include <zlib.h>

#include "egret/content.h"
#include "peel.h"
#include "scan/repeats.h"

enum {
    DETECT_HEADER = 15 + 32,
    NO_HEADER = -15,
    OUTPUT_STEP = 16384,
};

static bool starts_gzip(struct slice bytes) {
    return slice_starts(bytes, "\x1f\x8b\x08");
}

static bool starts_zlib(struct slice bytes) {
    int flags = slice_at(bytes, 1);
    return slice_at(bytes, 0) == 0x78 &&
           (flags == 0x01 || flags == 0x5e || flags == 0x9c || flags == 0xda);
}

static z_stream *fresh_stream(struct peeler *peeler, int header) {
    if (!peeler->zlib) {
        peeler->zlib = allocate(sizeof(z_stream));
        require_memory(inflateInit2(peeler->zlib, DETECT_HEADER) == Z_OK ? peeler : NULL);
    }
    inflateReset2(peeler->zlib, header);
    inflateValidate(peeler->zlib, 0);
    return peeler->zlib;
}

/* Beyond the usual ratio a stream may have half of the work that is left, so that a decoy leaves
 * enough for what follows it. */
static size_t room_for(const struct peeler *peeler, size_t spare, size_t inflated) {
    size_t allowed = size_max(spare, (peeler->zlib->total_in + 64) * USUAL_RATIO);
    return size_min(size_less(size_min(allowed, peeler->bounds.inflation), inflated), OUTPUT_STEP);
}

/* Keeps what a damaged or cut stream yields. Returns zlib's last status, which is Z_OK if the
 * stream was cut here. */
static int inflate_stream(struct peeler *peeler, struct slice bytes, int header, size_t spare,
                          struct buffer *output) {
    z_stream *z = fresh_stream(peeler, header);
    z->next_in = bytes.data;
    z->avail_in = (uInt)bytes.len;
    int status = Z_OK;
    for (size_t room;
         status == Z_OK && !peeler->is_out && (room = room_for(peeler, spare, output->len));) {
        size_t offered = z->avail_in;
        z->next_out = buffer_room(output, room);
        z->avail_out = (uInt)room;
        status = inflate(z, Z_BLOCK);
        output->len += room - z->avail_out;
        peel_spend(peeler, inflate_work(z->data_type, offered - z->avail_in, room - z->avail_out));
    }
    return status;
}

static int inflate_text(struct peeler *peeler, struct slice bytes, int header, size_t spare,
                        struct buffer *output) {
    int status = inflate_stream(peeler, bytes, header, spare, output);
    return peel_afford_unpacked(peeler, output, peeler->zlib->total_in) ? status : Z_OK;
}

size_t inflate_part(struct peeler *peeler, struct slice stream, bool has_header,
                    struct buffer *out) {
    int status = inflate_stream(peeler, stream, has_header ? DETECT_HEADER : NO_HEADER,
                                out->len + peel_spare_bytes(peeler), out);
    return status == Z_STREAM_END ? peeler->zlib->total_in : 0;
}

static void note_unfinished(struct peeler *peeler, const struct layer *parent, struct slice stream,
                            int status) {
    if (peeler->bounds.follows_streams && !parent->encodings.count && !peeler->open_stream.len) {
        peeler->open_stream = stream;
    } else if (status == Z_OK) {
        work_refuse(peeler->bounds.allowance);
    } else {
        peeler->wants_more = true;
    }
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
    if (!peel_spend(peeler, PRICE_ITEM)) {
        return bytes.len;
    }
    struct buffer *output = peel_output(peeler, parent);
    /* The pixels of a PNG shrink a hundredfold and hold no text, so they get no more than is usual.
     */
    bool is_pixels = slice_equal(slice_last(slice_first(bytes, at), 4), SLICE("IDAT"));
    size_t spare = is_pixels ? 0 : peel_spare_bytes(peeler);
    int status = inflate_text(peeler, stream, DETECT_HEADER, spare, output);
    size_t len = status == Z_STREAM_END ? peeler->zlib->total_in : 0;
    if (!is_pixels && (status == Z_OK || status == Z_BUF_ERROR)) {
        note_unfinished(peeler, parent, stream, status);
    }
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

void inflate_zip_member(struct peeler *peeler, const struct layer *parent, struct slice stream) {
    if (!peel_spend(peeler, PRICE_ITEM)) {
        return;
    }
    int status = inflate_text(peeler, stream, NO_HEADER, peel_spare_bytes(peeler),
                              peel_output(peeler, parent));
    if (status == Z_OK) {
        work_refuse(peeler->bounds.allowance);
    }
    peeler->wants_more |= status == Z_BUF_ERROR;
    peeler->undecodable += status == Z_DATA_ERROR;
    peel_descend(peeler, parent, ENCODING_ZIP, stream);
}

void decode_deflate_free(struct peeler *peeler) {
    if (peeler->zlib) {
        inflateEnd(peeler->zlib);
        free(peeler->zlib);
        peeler->zlib = NULL;
    }
}

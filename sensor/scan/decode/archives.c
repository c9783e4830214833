/* bzip2 and xz streams and the members of zip files, found by their magic anywhere in a layer. */
#include <bzlib.h>
#include <lzma.h>

#include "peel.h"

enum {
    OUTPUT_STEP = 16384,
    XZ_MEMORY = 66 * MIB, /* what `xz -9` asks for; only as much as is decoded gets touched */
    BZIP2_BLOCK_UNIT = 100000,
    ZIP_IS_ENCRYPTED = 1,
    ZIP_STORED = 0,
    ZIP_DEFLATED = 8,
    ZIP_BZIP2 = 12,
    ZIP_XZ = 95,
};

enum progress { GOES_ON, HAS_ENDED, IS_CUT, IS_DAMAGED };

/* Takes from `input`, and adds up to `room` bytes to `out`. */
typedef enum progress unpack_step(void *state, struct slice *input, size_t room,
                                  struct buffer *out);

static enum progress step_bzip2(void *state, struct slice *input, size_t room, struct buffer *out) {
    bz_stream *bz = state;
    bz->next_in = (char *)(uintptr_t)input->data; /* NOLINT(performance-no-int-to-ptr): no const */
    bz->avail_in = (unsigned)input->len;
    bz->next_out = (char *)buffer_room(out, room);
    bz->avail_out = (unsigned)room;
    int status = BZ2_bzDecompress(bz);
    *input = slice_last(*input, bz->avail_in);
    out->len += room - bz->avail_out;
    if (status != BZ_OK) {
        return status == BZ_STREAM_END ? HAS_ENDED : IS_DAMAGED;
    }
    return bz->avail_out ? IS_CUT : GOES_ON;
}

static enum progress step_xz(void *state, struct slice *input, size_t room, struct buffer *out) {
    lzma_stream *xz = state;
    size_t offered = size_min(input->len, OUTPUT_STEP);
    xz->next_in = input->data;
    xz->avail_in = offered;
    xz->next_out = buffer_room(out, room);
    xz->avail_out = room;
    lzma_ret status = lzma_code(xz, LZMA_RUN);
    slice_take(input, offered - xz->avail_in);
    out->len += room - xz->avail_out;
    if (status != LZMA_OK) {
        return status == LZMA_STREAM_END ? HAS_ENDED : IS_DAMAGED;
    }
    return xz->avail_out && !input->len ? IS_CUT : GOES_ON;
}

/* Keeps what a damaged or cut stream yields. Returns the stream's length, or 0 without its end. */
static size_t unpack(struct peeler *peeler, unpack_step *step, void *state, struct slice stream,
                     struct buffer *output) {
    size_t most = size_min(peeler->bounds.inflation, peel_spare_bytes(peeler));
    struct slice input = stream;
    enum progress progress = GOES_ON;
    while (progress == GOES_ON && output->len < most && !peeler->is_out) {
        size_t offered = input.len;
        size_t had = output->len;
        progress = step(state, &input, size_min(most - had, OUTPUT_STEP), output);
        peel_spend(peeler, (offered - input.len) * PRICE_BYTE_UNPACKED +
                               (output->len - had) * PRICE_BYTE_PARSED);
    }
    if (!peel_afford_unpacked(peeler, output, stream.len - input.len) || progress == GOES_ON) {
        work_refuse(peeler->bounds.allowance);
    }
    peeler->wants_more |= progress == IS_CUT;
    peeler->undecodable += progress == IS_DAMAGED;
    return progress == HAS_ENDED ? stream.len - input.len : 0;
}

/* A few bytes can make the library sort a whole block before it yields or fails, so that much work
 * has to be at hand, and a stream that does not end well pays it. */
static size_t decode_bzip2(struct peeler *peeler, const struct layer *parent, struct slice stream) {
    size_t block_work = (size_t)(slice_at(stream, 3) - '0') * BZIP2_BLOCK_UNIT * PRICE_BYTE_PARSED;
    bz_stream bz = {0};
    if (work_available(peeler->bounds.allowance) < block_work + PRICE_ARCHIVE) {
        return work_refuse(peeler->bounds.allowance);
    }
    peel_spend(peeler, PRICE_ARCHIVE);
    require_memory(BZ2_bzDecompressInit(&bz, 0, 0) == BZ_OK ? peeler : NULL);
    size_t len = unpack(peeler, step_bzip2, &bz, stream, peel_output(peeler, parent));
    BZ2_bzDecompressEnd(&bz);
    peel_descend(peeler, parent, ENCODING_BZIP2, stream);
    work_charge(peeler->bounds.allowance, len ? 0 : block_work);
    return len;
}

static size_t decode_xz(struct peeler *peeler, const struct layer *parent, struct slice stream) {
    lzma_stream xz = LZMA_STREAM_INIT;
    if (!peel_spend(peeler, PRICE_ARCHIVE)) {
        return 0;
    }
    lzma_ret status = lzma_stream_decoder(&xz, XZ_MEMORY, LZMA_IGNORE_CHECK);
    require_memory(status == LZMA_OK ? peeler : NULL);
    size_t len = unpack(peeler, step_xz, &xz, stream, peel_output(peeler, parent));
    lzma_end(&xz);
    peel_descend(peeler, parent, ENCODING_XZ, stream);
    return len;
}

/* In a send, sizes may be missing or false, so they are not used. A stored member is seen where it
 * stands, and one in bzip2 or xz by its own magic. */
static size_t decode_zip_member(struct peeler *peeler, const struct layer *parent,
                                struct slice member) {
    struct reader r = reader_of(member);
    read_skip(&r, 6); /* magic, version */
    unsigned flags = read_u16(&r, false);
    unsigned method = read_u16(&r, false);
    read_skip(&r, 8); /* time, checksum */
    size_t size = read_u32(&r, false);
    read_skip(&r, 4);
    size_t name_len = read_u16(&r, false);
    size_t header_len = 30 + name_len + read_u16(&r, false);
    if (header_len >= member.len) {
        return 0;
    }
    if (method == ZIP_DEFLATED && !(flags & ZIP_IS_ENCRYPTED)) {
        /* What a false header spans is searched too. */
        inflate_zip_member(peeler, parent, slice_from(member, header_len));
    } else if (method == ZIP_STORED && !(flags & ZIP_IS_ENCRYPTED) && peeler->bounds.is_file) {
        struct slice rest = slice_from(member, header_len);
        rest = slice_first(
            rest, size ? size
                       : size_min(slice_find(slice_first(rest, 64 * KIB), SLICE("PK\7\10")),
                                  slice_find(slice_first(rest, 64 * KIB), SLICE("PK\3\4"))));
        buffer_add(peel_output(peeler, parent), rest);
        peel_descend(peeler, parent, ENCODING_ZIP, rest);
        return header_len + rest.len;
    } else {
        peeler->undecodable += flags & ZIP_IS_ENCRYPTED ||
                               (method != ZIP_STORED && method != ZIP_BZIP2 && method != ZIP_XZ);
    }
    return 0;
}

/* Returns how many bytes need no further look. */
static size_t decode_at(struct peeler *peeler, const struct layer *parent, struct slice bytes,
                        size_t at) {
    struct slice rest = slice_from(bytes, at);
    if (slice_starts(rest, "PK\3\4")) {
        return decode_zip_member(peeler, parent, rest);
    }
    if (slice_starts(rest, "\3757zXZ")) {
        return decode_xz(peeler, parent, rest);
    }
    /* The magic of bzip2's first block is the rarer one, and five bytes into the stream. */
    struct slice stream = slice_from(bytes, size_less(at, 5));
    if (slice_starts(rest, "AY&SY") && slice_starts(stream, "BZh") &&
        IN_RANGE(slice_at(stream, 3), '1', '9')) {
        return size_less(decode_bzip2(peeler, parent, stream), 5);
    }
    return 0;
}

#define IS_IN_MAGIC(c)                                                                   \
    ((c) == 'P' || (c) == 'K' || (c) == 3 || (c) == 4 || (c) == 0xfd || (c) == '7' ||    \
     (c) == 'z' || (c) == 'X' || (c) == 'Z' || (c) == 'A' || (c) == 'Y' || (c) == '&' || \
     (c) == 'S')

void decode_archives(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    static const struct byteset in_magic = BYTESET(IS_IN_MAGIC);
    for (struct span run = {0}; !peeler->is_out && byteset_next_run(&in_magic, bytes, 4, &run);) {
        size_t at = run.start;
        while (at < run.end && !peeler->is_out) {
            at += size_max(decode_at(peeler, parent, bytes, at), 1);
        }
        run.end = at;
    }
}

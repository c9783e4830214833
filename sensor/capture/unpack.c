#include "unpack.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "base/buffer.h"

/* The window is what `zstd --long` and `--ultra` use: 128 MiB. */
enum { GZIP_ONLY = 15 + 16, LARGEST_WINDOW_LOG = 27 };

struct step {
    size_t taken, made;
    bool ends_frame;
    const char *damage;
};

struct packing {
    const char *name, *magic;
    void *(*start)(void);
    struct step (*step)(void *state, struct slice packed, uint8_t *out, size_t room);
    void (*end)(void *state);
};

struct unpacker {
    const struct packing *packing;
    void *state;
    const char *damage;
    bool is_within_frame;
};

static void *gzip_start(void) {
    z_stream *z = allocate(sizeof *z);
    return require_memory(inflateInit2(z, GZIP_ONLY) == Z_OK ? z : NULL);
}

static struct step gzip_step(void *state, struct slice packed, uint8_t *out, size_t room) {
    z_stream *z = state;
    z->next_in = packed.data;
    z->avail_in = (uInt)packed.len;
    z->next_out = out;
    z->avail_out = (uInt)room;
    int status = inflate(z, Z_NO_FLUSH);
    struct step step = {packed.len - z->avail_in, room - z->avail_out, status == Z_STREAM_END};
    if (step.ends_frame) {
        inflateReset(z);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
        step.damage = z->msg ? z->msg : zError(status);
    }
    return step;
}

static void gzip_end(void *state) {
    inflateEnd(state);
    free(state);
}

static void *zstd_start(void) {
    ZSTD_DCtx *context = require_memory(ZSTD_createDCtx());
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    return context;
}

static struct step zstd_step(void *state, struct slice packed, uint8_t *out, size_t room) {
    /* A call that fails does not say what it wrote, so each gets little. */
    ZSTD_inBuffer from = {packed.data, size_min(packed.len, 4096), 0};
    ZSTD_outBuffer to = {out, room, 0};
    size_t status = ZSTD_decompressStream(state, &to, &from);
    return (struct step){from.pos, to.pos, status == 0,
                         ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL};
}

static void zstd_end(void *state) {
    ZSTD_freeDCtx(state);
}

static void *lz4_start(void) {
    LZ4F_dctx *context = NULL;
    LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
    return require_memory(context);
}

static struct step lz4_step(void *state, struct slice packed, uint8_t *out, size_t room) {
    size_t taken = size_min(packed.len, 4096); /* as for zstd */
    size_t status = LZ4F_decompress(state, out, &room, packed.data, &taken, NULL);
    return LZ4F_isError(status) ? (struct step){.damage = LZ4F_getErrorName(status)}
                                : (struct step){taken, room, status == 0};
}

static void lz4_end(void *state) {
    LZ4F_freeDecompressionContext(state);
}

static const struct packing packings[] = {
    {"gzip", "\x1f\x8b", gzip_start, gzip_step, gzip_end},
    {"zstd", "\x28\xb5\x2f\xfd", zstd_start, zstd_step, zstd_end},
    {"zstd", "\x50\x2a\x4d\x18", zstd_start, zstd_step, zstd_end}, /* pzstd's skippable frame */
    {"lz4", "\x04\x22\x4d\x18", lz4_start, lz4_step, lz4_end},
};

struct unpacker *unpacker_new(struct slice start) {
    for (size_t i = 0; i < COUNT_OF(packings); i++) {
        if (slice_starts(start, packings[i].magic)) {
            struct unpacker *unpacker = allocate(sizeof *unpacker);
            *unpacker = (struct unpacker){&packings[i], packings[i].start()};
            return unpacker;
        }
    }
    return NULL;
}

void unpacker_free(struct unpacker *unpacker) {
    if (unpacker) {
        unpacker->packing->end(unpacker->state);
        free(unpacker);
    }
}

size_t unpack(struct unpacker *unpacker, struct slice *packed, uint8_t *out, size_t room) {
    size_t made = 0;
    while (!unpacker->damage && made < room && (packed->len || unpacker->is_within_frame)) {
        struct step step = unpacker->packing->step(
            unpacker->state, packed->len ? *packed : NO_BYTES, out + made, room - made);
        slice_take(packed, step.taken);
        made += step.made;
        unpacker->damage = step.damage;
        unpacker->is_within_frame = !step.ends_frame;
        if (!step.taken && !step.made) {
            break;
        }
    }
    return made;
}

const char *unpacker_name(const struct unpacker *unpacker) {
    return unpacker->packing->name;
}

const char *unpacker_damage(const struct unpacker *unpacker) {
    return unpacker->damage;
}

bool unpacker_is_within_frame(const struct unpacker *unpacker) {
    return unpacker->is_within_frame;
}

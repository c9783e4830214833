#include "egret/content.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

/* So much output is allowed whatever the ratio: small bodies compress without bound. */
#define RATIO_GRACE (64 * KIB)
#define ZLIB_STATE_SIZE (40 * KIB)
enum {
    OUTPUT_SIZE = 16384,
    ZSTD_WINDOW_LOG = 23 /* RFC 9659 */,
    ZLIB_WINDOW_LOG = 15,
    ZLIB_DETECT_HEADER = 32,
    AT_END_OF_BLOCK = 128
};

/* A decompressor that holds more than this is held to limits.decoder_bytes. */
#define SMALL_DECODER (256 * KIB)
enum {
    SHORTEST_TABLE = 10,
    BYTES_PER_WORK = 4, /* of memory that a decompressor takes */
};

enum result { WANTS_MORE, PAUSED /* it may have more to give without input */, ENDED, FAILED };

struct content_stage {
    struct content_stage *next; /* takes this one's output */
    struct content *content;
    enum coding coding; /* CODING_NONE once it has failed */
    bool started;
    bool is_gzip;       /* a member was taken whole, and zlib has not seen its header */
    uint8_t opening[2]; /* tells zlib's header from none */
    size_t opening_len;
    size_t charged;
    size_t chunk_left; /* in aws-chunked: of the data; or else of the line before it, its size so
                          far */
    enum { IN_SIZE, IN_SIGNATURE, IN_CHUNK, AFTER_CHUNK } place;
    size_t line_len;
    z_stream zlib;
    BrotliDecoderState *brotli;
    ZSTD_DStream *zstd;
};

static enum coding coding_named(struct slice name) {
    if (slice_is(name, "gzip") || slice_is(name, "x-gzip") || slice_is(name, "deflate")) {
        return CODING_ZLIB;
    }
    if (slice_is(name, "br")) {
        return CODING_BROTLI;
    }
    if (slice_is(name, "zstd")) {
        return CODING_ZSTD;
    }
    bool is_plain = !name.len || slice_is(name, "identity") || slice_is(name, "chunked") ||
                    slice_is(name, "aws-chunked");
    return is_plain ? CODING_NONE : CODING_UNKNOWN;
}

void codings_append(struct codings *codings, enum coding coding) {
    if (codings->count == MAX_CODINGS) {
        codings->list[MAX_CODINGS - 1] = CODING_UNKNOWN;
    } else {
        codings->list[codings->count++] = (uint8_t)coding;
    }
}

void codings_add(struct codings *codings, struct slice header_value) {
    while (header_value.len) {
        enum coding coding = coding_named(slice_trim(slice_split(&header_value, ',')));
        if (coding != CODING_NONE) {
            codings_append(codings, coding);
        }
    }
}

static void charge(struct content_stage *stage, size_t size) {
    const struct content_env *env = &stage->content->env;
    budget_refund(env->budget, stage->charged);
    budget_charge(env->budget, size);
    if (env->allowance) {
        env->allowance->decoder_bytes += size - stage->charged;
        work_charge(env->allowance, size_less(size, stage->charged) / BYTES_PER_WORK);
    }
    stage->charged = size;
}

/* Brotli's window can be 16 MiB, and only its allocator learns of that. The first call may fill all
 * of it, so it is paid for beforehand. */
static void *brotli_allocate(void *opaque, size_t size) {
    struct content_stage *stage = opaque;
    struct allowance *allowance = stage->content->env.allowance;
    if (stage->brotli && size * PRICE_BYTE_SCANNED > work_available(allowance)) {
        work_refuse(allowance);
        return NULL;
    }
    work_charge(allowance, size * PRICE_BYTE_SCANNED);
    size_t *block = reallocate(NULL, size + 2 * sizeof(size_t));
    block[0] = size;
    charge(stage, stage->charged + size);
    return block + 2;
}

static void brotli_release(void *opaque, void *pointer) {
    struct content_stage *stage = opaque;
    if (pointer) {
        size_t *block = (size_t *)pointer - 2;
        charge(stage, stage->charged - block[0]);
        free(block);
    }
}

static bool has_zlib_header(const uint8_t bytes[2]) {
    bool is_gzip = bytes[0] == 0x1f && bytes[1] == 0x8b;
    return is_gzip || ((bytes[0] & 0x8f) == Z_DEFLATED && (bytes[0] << 8 | bytes[1]) % 31 == 0);
}

static void start_stage(struct content_stage *stage) {
    if (stage->coding == CODING_BROTLI) {
        stage->brotli =
            require_memory(BrotliDecoderCreateInstance(brotli_allocate, brotli_release, stage));
    } else if (stage->coding == CODING_ZSTD) {
        stage->zstd = require_memory(ZSTD_createDStream());
        ZSTD_DCtx_setParameter(stage->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG);
    } else if (stage->coding != CODING_AWS_CHUNKS) {
        bool wrapped =
            stage->coding == CODING_ZLIB && (stage->is_gzip || has_zlib_header(stage->opening));
        int status = inflateInit2(&stage->zlib, wrapped ? ZLIB_WINDOW_LOG + ZLIB_DETECT_HEADER
                                                        : -ZLIB_WINDOW_LOG);
        require_memory(status == Z_OK ? stage : NULL);
        inflateValidate(&stage->zlib, 0); /* a wrong checksum does not undo what was sent */
        charge(stage, ZLIB_STATE_SIZE);
    }
    stage->started = true;
}

static void stop_stage(struct content_stage *stage) {
    if (stage->brotli) {
        BrotliDecoderDestroyInstance(stage->brotli);
    }
    ZSTD_freeDStream(stage->zstd);
    inflateEnd(&stage->zlib);
    charge(stage, 0);
    *stage = (struct content_stage){.next = stage->next, .content = stage->content};
}

size_t inflate_work(int data_type, size_t input, size_t output) {
    bool may_have_table = input >= SHORTEST_TABLE && data_type & AT_END_OF_BLOCK;
    return (may_have_table ? PRICE_SETUP : PRICE_LOOKUP) + input * PRICE_BYTE_PARSED / 2 +
           output * PRICE_BYTE_SCANNED;
}

static enum result run_zlib(struct content_stage *stage, struct slice *input, uint8_t *out,
                            size_t *len) {
    z_stream *z = &stage->zlib;
    z->next_in = input->data;
    z->avail_in = (uInt)input->len;
    z->next_out = out;
    z->avail_out = OUTPUT_SIZE;
    int status = inflate(z, Z_BLOCK); /* since blocks cost, even those that yield nothing */
    work_charge(stage->content->env.allowance,
                inflate_work(z->data_type, input->len - z->avail_in, 0));
    *input = slice_last(*input, z->avail_in);
    *len = OUTPUT_SIZE - z->avail_out;
    if (status == Z_STREAM_END) {
        inflateReset(z); /* another member may follow */
    }
    if (status == Z_OK) {
        return PAUSED;
    }
    return status == Z_BUF_ERROR || status == Z_STREAM_END ? WANTS_MORE : FAILED;
}

static enum result run_brotli(struct content_stage *stage, struct slice *input, uint8_t *out,
                              size_t *len) {
    size_t room = OUTPUT_SIZE;
    BrotliDecoderResult status =
        BrotliDecoderDecompressStream(stage->brotli, &input->len, &input->data, &room, &out, NULL);
    *len = OUTPUT_SIZE - room;
    if (status == BROTLI_DECODER_RESULT_ERROR) {
        return FAILED;
    }
    return status == BROTLI_DECODER_RESULT_SUCCESS ? ENDED : WANTS_MORE;
}

static enum result run_zstd(struct content_stage *stage, struct slice *input, void *out,
                            size_t *len) {
    ZSTD_inBuffer from = {input->data, input->len, 0};
    ZSTD_outBuffer to = {out, OUTPUT_SIZE, 0};
    size_t status = ZSTD_decompressStream(stage->zstd, &to, &from);
    *input = slice_from(*input, from.pos);
    *len = to.pos;
    charge(stage, ZSTD_sizeof_DStream(stage->zstd));
    return ZSTD_isError(status) ? FAILED : WANTS_MORE;
}

/* Each chunk has a line with its size and perhaps a signature. Any other line is content. */
static enum result run_chunks(struct content_stage *stage, struct slice *input, uint8_t *out,
                              size_t *len) {
    enum { LONGEST_LINE = 180 };
    for (*len = 0; input->len && stage->place != IN_CHUNK;) {
        int c = slice_at(slice_take(input, 1), 0);
        bool is_digit = stage->place == IN_SIZE && hex_value(c) >= 0;
        if (++stage->line_len > (is_digit ? 8 : LONGEST_LINE) ||
            (stage->place != IN_SIGNATURE && !is_digit && !is_one_of(c, ";\r\n"))) {
            return FAILED;
        }
        if (is_digit) {
            stage->chunk_left = stage->chunk_left << 4 | (size_t)hex_value(c);
        } else if (c == '\n' && stage->place != AFTER_CHUNK && !stage->chunk_left) {
            return ENDED;
        } else if (c == '\n') {
            stage->place = stage->place == AFTER_CHUNK ? IN_SIZE : IN_CHUNK;
            stage->line_len = 0;
        } else if (stage->place == IN_SIZE) {
            stage->place = IN_SIGNATURE;
        }
    }
    if (stage->place == IN_CHUNK && input->len) {
        struct slice piece = slice_take(input, size_min(stage->chunk_left, OUTPUT_SIZE));
        memcpy(out, piece.data, *len = piece.len);
        stage->chunk_left -= piece.len;
        stage->place = stage->chunk_left ? IN_CHUNK : AFTER_CHUNK;
    }
    return WANTS_MORE;
}

static enum result run(struct content_stage *stage, struct slice *input, uint8_t *out,
                       size_t *len) {
    if (stage->coding == CODING_AWS_CHUNKS) {
        return run_chunks(stage, input, out, len);
    }
    if (stage->brotli) {
        return run_brotli(stage, input, out, len);
    }
    return stage->zstd ? run_zstd(stage, input, out, len) : run_zlib(stage, input, out, len);
}

static void emit(struct content *content, struct slice bytes, content_sink *sink, void *context) {
    struct slice allowed = slice_first(bytes, size_less(content->most, content->produced));
    content->produced += allowed.len;
    if (allowed.len) {
        sink(context, allowed);
    }
    if (allowed.len < bytes.len && !content->stopped) {
        content->env.counters->limit_body++;
        content->stopped = true;
    }
}

/* All stages count, so that a bomb in one coding cannot hide behind another that yields nothing. */
static void check_ratio(struct content *content, size_t len) {
    content->expanded += len;
    if (content->expanded >
            RATIO_GRACE + content->consumed * content->env.limits->decompression_ratio &&
        !content->stopped) {
        content->env.counters->limit_decompression++;
        content->stopped = true;
        if (content->most == WHOLE_BODY) {
            work_refuse(content->env.allowance);
        }
    }
}

static void pay(const struct content_stage *stage, size_t input, size_t output) {
    struct content *content = stage->content;
    struct allowance *allowance = content->env.allowance;
    bool is_outermost = stage == content->stages || (stage == content->stages->next &&
                                                     content->stages->coding == CODING_AWS_CHUNKS);
    size_t per_input = is_outermost ? PRICE_BYTE_PARSED : PRICE_ITEM;
    bool holds_too_much = allowance && stage->charged > SMALL_DECODER &&
                          allowance->decoder_bytes > content->env.limits->decoder_bytes;
    content->stopped |=
        holds_too_much
            ? !work_refuse(allowance)
            : !work_spend(allowance, 1 + input * per_input + output * PRICE_BYTE_SCANNED);
}

static void feed(struct content *content, struct content_stage *stage, struct slice bytes,
                 content_sink *sink, void *context);

static void decode(struct content_stage *stage, struct slice bytes, content_sink *sink,
                   void *context) {
    struct content *content = stage->content;
    struct slice rest = bytes;
    uint8_t out[OUTPUT_SIZE];
    for (bool has_more = true; stage->started && (rest.len || has_more) && !content->stopped;) {
        size_t offered = rest.len;
        size_t len;
        enum result result = run(stage, &rest, out, &len);
        has_more = len == OUTPUT_SIZE || result == PAUSED;
        feed(content, stage->next, slice_make(out, len), sink, context);
        check_ratio(content, len);
        pay(stage, offered - rest.len, len);
        if (result == ENDED || result == FAILED) {
            content->env.counters->bodies_undecodable += result == FAILED;
            content->has_failed |= result == FAILED;
            rest = result == FAILED ? bytes : rest;
            stop_stage(stage);
        }
    }
    if (!stage->started) {
        feed(content, stage->next, rest, sink, context);
    }
}

/* libdeflate is faster than zlib, but needs a gzip member whole. Such a one ends with its size,
 * where a part of one has noise. */
static bool looks_like_small_gzip(struct slice bytes) {
    struct reader trailer = reader_of(slice_last(bytes, 4));
    return slice_starts(bytes, "\x1f\x8b") && read_u32(&trailer, false) <= RATIO_GRACE &&
           !trailer.failed;
}

static __attribute__((noinline)) bool decode_whole(struct content_stage *stage, struct slice bytes,
                                                   content_sink *sink, void *context) {
    struct libdeflate_decompressor *inflater = require_memory(libdeflate_alloc_decompressor());
    uint8_t out[RATIO_GRACE];
    size_t used = 0;
    size_t len = 0;
    bool is_whole = libdeflate_gzip_decompress_ex(inflater, bytes.data, bytes.len, out, sizeof out,
                                                  &used, &len) == LIBDEFLATE_SUCCESS &&
                    used == bytes.len;
    libdeflate_free_decompressor(inflater);
    if (is_whole) {
        stage->is_gzip = true;
        feed(stage->content, stage->next, slice_make(out, len), sink, context);
        check_ratio(stage->content, len);
        pay(stage, used, len);
    }
    return is_whole;
}

static void feed(struct content *content, struct content_stage *stage, struct slice bytes,
                 content_sink *sink, void *context) {
    if (content->stopped) {
        return;
    }
    if (!stage) {
        emit(content, bytes, sink, context);
        return;
    }
    if (stage == content->stages && stage->coding == CODING_ZLIB && !stage->opening_len &&
        looks_like_small_gzip(bytes) && decode_whole(stage, bytes, sink, context)) {
        return;
    }
    if (stage->coding != CODING_NONE && !stage->started) {
        size_t earlier = stage->opening_len;
        for (size_t i = 0; i < bytes.len && stage->opening_len < sizeof stage->opening; i++) {
            stage->opening[stage->opening_len++] = bytes.data[i];
        }
        if (stage->opening_len < sizeof stage->opening) {
            return;
        }
        uint8_t first = stage->opening[0];
        start_stage(stage);
        if (earlier) {
            decode(stage, slice_make(&first, 1), sink, context);
        }
    }
    decode(stage, bytes, sink, context);
}

void content_init(struct content *content, struct codings codings, size_t most,
                  struct content_env env) {
    *content = (struct content){env, .most = most};
    for (size_t i = 0; i < codings.count; i++) {
        if (codings.list[i] == CODING_UNKNOWN) {
            env.counters->bodies_undecodable++;
            continue;
        }
        struct content_stage *stage = budget_allocate(env.budget, sizeof *stage);
        *stage = (struct content_stage){
            .next = content->stages, .content = content, .coding = codings.list[i]};
        content->stages = stage;
    }
}

void content_feed(struct content *content, struct slice bytes, content_sink *sink, void *context) {
    if (!content->stopped) {
        content->consumed += bytes.len;
        feed(content, content->stages, bytes, sink, context);
    }
    if (content->stopped) {
        content_free(content);
    }
}

void content_gap(struct content *content) {
    if (content->stages) {
        content->env.counters->bodies_undecodable++;
        content_free(content);
        content->stopped = true;
    }
}

void content_next_message(struct content *content) {
    content->consumed = content->expanded = content->produced = 0;
}

void content_resume(struct content *content) {
    static const uint8_t unknown[1 << ZLIB_WINDOW_LOG];
    content_free(content);
    content_init(content, (struct codings){1, {CODING_RAW_DEFLATE}}, content->most, content->env);
    start_stage(content->stages);
    inflateSetDictionary(&content->stages->zlib, unknown, sizeof unknown);
}

void content_free(struct content *content) {
    while (content->stages) {
        struct content_stage *stage = content->stages;
        content->stages = stage->next;
        stop_stage(stage);
        budget_free(content->env.budget, stage, sizeof *stage);
    }
}

/* HTTP content codings, undone as the bytes arrive: gzip, deflate (both forms), brotli, zstd. */
#pragma once

#include "base/buffer.h"
#include "base/counters.h"
#include "base/limits.h"
#include "base/work.h"

enum coding {
    CODING_NONE,
    CODING_ZLIB,
    CODING_RAW_DEFLATE,
    CODING_BROTLI,
    CODING_ZSTD,
    CODING_AWS_CHUNKS,
    CODING_UNKNOWN
};
enum { MAX_CODINGS = 5 };

/* In the order in which they were applied. All zeros is none. */
struct codings {
    uint8_t count;
    uint8_t list[MAX_CODINGS];
};

void codings_append(struct codings *codings, enum coding coding);
/* Adds the codings that a Content-Encoding or Transfer-Encoding value names. */
void codings_add(struct codings *codings, struct slice header_value);

typedef void content_sink(void *context, struct slice bytes);

/* All borrowed. The last two may be NULL. */
struct content_env {
    const struct limits *limits;
    struct counters *counters;
    struct budget *budget;
    struct allowance *allowance;
};

#define WHOLE_BODY SIZE_MAX

/* Decodes one body. Bytes that their coding does not fit are counted and passed on as they are, so
 * a false header hides nothing. */
struct content {
    struct content_env env;
    struct content_stage *stages;
    size_t most, consumed, expanded, produced;
    bool stopped;    /* a limit was reached */
    bool has_failed; /* some bytes did not fit their coding */
};

/* It gives `most` bytes at most. Of a WHOLE_BODY, any cut is a refusal of the allowance. */
void content_init(struct content *content, struct codings codings, size_t most,
                  struct content_env env);
void content_feed(struct content *content, struct slice bytes, content_sink *sink, void *context);
/* Bytes were lost; a compressed stream cannot go on. */
void content_gap(struct content *content);
/* Starts the limits afresh and keeps the dictionary, as WebSocket messages need. */
void content_next_message(struct content *content);
/* For raw deflate that has stopped or failed: goes on at the start of a block. What that copies
 * from the unknown text before it comes out as zeros. */
void content_resume(struct content *content);
void content_free(struct content *content);

/* What a call of zlib's inflate() with Z_BLOCK has cost, given the stream's `data_type`. */
size_t inflate_work(int data_type, size_t input, size_t output);

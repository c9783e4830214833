/* HTTP content codings, undone as the bytes arrive: gzip, deflate (both forms), brotli, zstd. */
#pragma once

#include "base/buffer.h"
#include "base/counters.h"
#include "base/limits.h"

enum coding {
    CODING_NONE,
    CODING_ZLIB,
    CODING_RAW_DEFLATE,
    CODING_BROTLI,
    CODING_ZSTD,
    CODING_UNKNOWN
};
enum { MAX_CODINGS = 3 };

/* In the order in which they were applied. All zeros is none. */
struct codings {
    uint8_t count;
    uint8_t list[MAX_CODINGS];
};

/* Adds the codings that a Content-Encoding or Transfer-Encoding value names. */
void codings_add(struct codings *codings, struct slice header_value);

typedef void content_sink(void *context, struct slice bytes);

/* Decodes one body, up to limits.body_bytes. Bytes that their coding does not fit are counted and
 * passed on as they are, so a false header hides nothing. */
struct content {
    const struct limits *limits;
    struct counters *counters;
    struct budget *budget;
    struct content_stage *stages;
    size_t consumed, expanded, produced;
    bool stopped; /* a limit was reached */
};

void content_init(struct content *content, struct codings codings, const struct limits *limits,
                  struct counters *counters, struct budget *budget);
void content_feed(struct content *content, struct slice bytes, content_sink *sink, void *context);
/* Bytes were lost; a compressed stream cannot go on. */
void content_gap(struct content *content);
/* Starts the limits afresh and keeps the dictionary, as WebSocket messages need. */
void content_next_message(struct content *content);
void content_free(struct content *content);

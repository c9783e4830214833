/* What a data store's replies hold, on its way out as the session's `store_` events. */
#pragma once

#include "protocol.h"

enum { GZIP_START = 0x1f, ZLIB_START = 0x78, ZSTD_START = 0x28 };

struct rows {
    struct session *session;
    void *exchange;      /* of a gRPC call, else NULL */
    struct buffer blobs; /* binary fields, which follow the text of their reply */
    bool is_wanted;      /* else no field needs to be decoded */
    bool is_in_row, is_in_reply, has_failed;
};

void rows_init(struct rows *rows, struct session *session, void *exchange);
/* Says whose replies follow; NULL if they are no store's any more. */
void rows_announce(struct rows *rows, const char *protocol);
void rows_free(struct rows *rows);

/* False if the work is not wanted, or cannot be paid for. */
bool rows_spend(struct rows *rows, size_t units);
/* Counts the stream, once, as one that could not be followed. */
void rows_fail(struct rows *rows);

/* `name` may be empty. */
void rows_field(struct rows *rows, struct slice name, struct slice value);
void rows_printf(struct rows *rows, const char *format, ...) __attribute__((format(printf, 2, 3)));
void rows_integer(struct rows *rows, uint64_t bits, bool is_signed);
/* IEEE 754 numbers, in the fewest digits, as clients print them. */
void rows_float(struct rows *rows, uint32_t bits);
void rows_double(struct rows *rows, uint64_t bits);
/* Bytes whose framing is unknown: each run of text in them is a field. */
void rows_unframed(struct rows *rows, struct slice bytes);

/* Feeds one compressed message, of `most` bytes at most, to `content`, which starts as zeros. What
 * names the compression may have been missed, so the first byte tells. */
void rows_unpack(struct rows *rows, struct content *content, size_t most, struct slice bytes,
                 content_sink *sink, void *context);

void rows_end_row(struct rows *rows);
void rows_end_reply(struct rows *rows, bool is_last);
void rows_flush(struct rows *rows);

/* Of the printable UTF-8 at the start. */
size_t printable_len(struct slice bytes);
bool has_control_bytes(struct slice bytes);
/* For a name that only may be the value's: it stands if the value looks like no second name. */
struct slice name_if_likely(struct slice name, struct slice value);

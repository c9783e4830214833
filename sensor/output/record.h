/* A finding or a transaction, rendered, on its way through the publisher and the printer. */
#pragma once

#include "base/list.h"
#include "render.h"

/* `bytes` holds each format that some output takes, and last of them the line to print. */
struct record {
    struct link link;
    bool is_finding;
    enum level level;
    struct {
        size_t at, len; /* empty if no output takes it */
    } formats[FORMAT_COUNT];
    size_t line_at;
    struct buffer bytes;
};

static inline struct slice record_as(const struct record *record, enum format format) {
    return slice_first(slice_from(buffer_slice(&record->bytes), record->formats[format].at),
                       record->formats[format].len);
}

static inline size_t record_size(const struct record *record) {
    return sizeof *record + record->bytes.capacity;
}

static inline void record_free(struct record *record) {
    buffer_free(&record->bytes);
    free(record);
}

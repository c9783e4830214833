/* A finding or a transaction, rendered, on its way through the publisher and the printer. */
#pragma once

#include "base/list.h"
#include "recent.h"

/* `bytes` holds the JSON, if that is needed apart from the line, and then the line to print. */
struct record {
    struct link link;
    bool is_finding;
    struct recent_key key;
    size_t json_len, line_at;
    struct buffer bytes;
};

static inline size_t record_size(const struct record *record) {
    return sizeof *record + record->bytes.capacity;
}

static inline void record_free(struct record *record) {
    buffer_free(&record->bytes);
    free(record);
}

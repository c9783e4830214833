/* Heap memory: allocation, accounting, and a buffer that grows. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/bytes.h"

enum { CACHE_LINE = 64 };

/* These never return NULL. What traffic can make egret hold is bounded by the limits, so a failure
 * means that the host has less memory than they allow: egret says so and exits. */
void *allocate(size_t size);       /* zeroed */
void *allocate_lines(size_t size); /* zeroed, and starting a cache line */
void *reallocate(void *old, size_t size);
void *require_memory(void *pointer); /* for what a library allocated */
char *string_copy(struct slice text);

/* Appends one zeroed element to a heap array and returns it. For start-up data, not for traffic. */
#define ARRAY_ADD(items, count) \
    ((items) = array_grow((items), (count), sizeof *(items)), &(items)[(count)++])
void *array_grow(void *items, size_t count, size_t item_size);

/* Starts bringing memory into the cache. Takes NULL too. */
static inline void prefetch_bytes(const void *start, size_t size) {
    for (size_t at = 0; start && at < size; at += CACHE_LINE) {
        prefetch((const char *)start + at);
    }
}

/* What one flow holds. Charges always succeed, since each is bounded by itself; after every packet
 * the flow table closes flows until `*total` is under its cap again. */
struct budget {
    size_t used;
    size_t *total;
};

static inline void budget_charge(struct budget *budget, size_t size) {
    if (budget) {
        budget->used += size;
        *budget->total += size;
    }
}

static inline void budget_refund(struct budget *budget, size_t size) {
    if (budget) {
        budget->used -= size;
        *budget->total -= size;
    }
}

void *budget_allocate(struct budget *budget, size_t size);
void budget_free(struct budget *budget, void *pointer, size_t size);

/* All zeros is an empty buffer. The caller bounds its size. */
struct buffer {
    uint8_t *data;
    size_t len, capacity;
    struct budget *budget; /* optional */
    bool secret;           /* wipe the bytes before their memory is given back */
};

static inline struct slice buffer_slice(const struct buffer *b) {
    return b->len ? slice_make(b->data, b->len) : NO_BYTES;
}

void buffer_grow(struct buffer *b, size_t extra);

/* Makes room for `extra` more bytes and returns where they go; the caller advances `len`. */
static inline uint8_t *buffer_room(struct buffer *b, size_t extra) {
    if (!b->data || b->capacity - b->len < extra) {
        buffer_grow(b, extra);
    }
    return b->data + b->len;
}

static inline void buffer_add(struct buffer *b, struct slice bytes) {
    if (bytes.len) {
        memcpy(buffer_room(b, bytes.len), bytes.data, bytes.len);
        b->len += bytes.len;
    }
}

static inline void buffer_add_byte(struct buffer *b, int byte) {
    *buffer_room(b, 1) = (uint8_t)byte;
    b->len++;
}

static inline void buffer_add_text(struct buffer *b, const char *text) {
    buffer_add(b, slice_of(text));
}

/* Moves bytes from `input` until the buffer holds `size`; true once it does. */
bool buffer_fill(struct buffer *b, struct slice *input, size_t size);
void buffer_printf(struct buffer *b, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *b, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* The contents with a NUL behind them, valid until the buffer changes. */
const char *buffer_string(struct buffer *b);
void buffer_drop_front(struct buffer *b, size_t count);
/* Overwrites the bytes and empties the buffer, which keeps its memory. */
void buffer_wipe(struct buffer *b);
/* Frees the bytes. The buffer stays usable. */
void buffer_free(struct buffer *b);

/* For scratch space that is kept: frees it if one large text has made it large. */
static inline void buffer_trim(struct buffer *b) {
    if (b->capacity > 512 * KIB) {
        buffer_free(b);
    }
}

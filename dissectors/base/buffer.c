#include "base/buffer.h"

#include <stdio.h>

void *require_memory(void *pointer) {
    if (!pointer) {
        fputs("egret: out of memory: give egret more, or lower the `limits` in its configuration\n",
              stderr);
        _Exit(2);
    }
    return pointer;
}

/* Only malloc() has the allocator's shortest path; a large block may be zero already. */
void *allocate(size_t size) {
    enum { SMALL = 4096 };
    if (size > SMALL) {
        return require_memory(calloc(1, size));
    }
    void *block = reallocate(NULL, size);
    explicit_bzero(block, size); /* the compiler would turn memset() back into calloc() */
    return block;
}

void *allocate_lines(size_t size) {
    size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return memset(require_memory(aligned_alloc(CACHE_LINE, size)), 0, size);
}

void *reallocate(void *old, size_t size) {
    return require_memory(old ? realloc(old, size ? size : 1) : malloc(size ? size : 1));
}

char *string_copy(struct slice text) {
    char *copy = reallocate(NULL, text.len + 1);
    slice_to_string(text, copy, text.len + 1);
    return copy;
}

void *array_grow(void *items, size_t count, size_t item_size) {
    bool is_full = (count & (count - 1)) == 0;
    if (is_full) {
        items = reallocate(items, size_max(count * 2, 1) * item_size);
    }
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}

void *budget_allocate(struct budget *budget, size_t size) {
    budget_charge(budget, size);
    return allocate(size);
}

void budget_free(struct budget *budget, void *pointer, size_t size) {
    if (pointer) {
        budget_refund(budget, size);
        free(pointer);
    }
}

void buffer_grow(struct buffer *b, size_t extra) {
    size_t capacity = size_max(size_max(b->len + extra, b->capacity * 2), 64);
    budget_charge(b->budget, capacity - b->capacity);
    if (b->secret && b->data) {
        uint8_t *moved = memcpy(reallocate(NULL, capacity), b->data, b->len);
        explicit_bzero(b->data, b->len);
        free(b->data);
        b->data = moved;
    } else {
        b->data = reallocate(b->data, capacity);
    }
    b->capacity = capacity;
}

bool buffer_fill(struct buffer *b, struct slice *input, size_t size) {
    buffer_add(b, slice_take(input, size_less(size, b->len)));
    return b->len >= size;
}

void buffer_vprintf(struct buffer *b, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *room = (char *)buffer_room(b, 64);
    int written = vsnprintf(room, b->capacity - b->len, format, arguments);
    size_t len = written > 0 ? (size_t)written : 0;
    if (len >= b->capacity - b->len) {
        vsnprintf((char *)buffer_room(b, len + 1), len + 1, format, again);
    }
    va_end(again);
    b->len += len;
}

void buffer_printf(struct buffer *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(b, format, arguments);
    va_end(arguments);
}

const char *buffer_string(struct buffer *b) {
    *buffer_room(b, 1) = '\0';
    return (const char *)b->data;
}

void buffer_drop_front(struct buffer *b, size_t count) {
    count = size_min(count, b->len);
    if (count == 0) {
        return;
    }
    b->len -= count;
    memmove(b->data, b->data + count, b->len);
    if (b->secret) {
        explicit_bzero(b->data + b->len, count);
    }
}

void buffer_wipe(struct buffer *b) {
    if (b->len) {
        explicit_bzero(b->data, b->len);
    }
    b->len = 0;
}

void buffer_free(struct buffer *b) {
    if (!b->data) {
        return;
    }
    if (b->secret) {
        explicit_bzero(b->data, b->len);
    }
    budget_free(b->budget, b->data, b->capacity);
    b->data = NULL;
    b->len = b->capacity = 0;
}

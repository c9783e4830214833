/* Small facts that expire, found by a seeded 64-bit hash. When it is full, the stalest goes. */
#pragma once

#include "egret/address.h"
#include "egret/table.h"
#include "egret/timer.h"

struct note {
    struct table_node node;
    struct timer expiry;
    struct memo *memo;
    union {
        struct {
            int64_t first_at;
            size_t tls_bytes;
        } contact;
        struct {
            int64_t outside_at, inside_at; /* 0 if never */
        } resolution;
        struct address address;
    };
};

struct memo {
    struct table table;
    struct timer_queue expiry;
    size_t cap;
    uint64_t *evictions;
};

void memo_init(struct memo *memo, struct clock *clock, int64_t duration, size_t cap,
               uint64_t *evictions);
void memo_free(struct memo *memo);
struct note *memo_find(const struct memo *memo, uint64_t key);
void memo_forget(struct memo *memo, uint64_t key);
/* Finds the note or adds a blank one, and renews its time. It lasts until the next such call. */
struct note *memo_touch(struct memo *memo, uint64_t key);

/* IP fragment reassembly. Where fragments overlap, the first to arrive wins. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "base/timer.h"
#include "egret/packet.h"

struct fragment_key {
    struct address source, destination;
    uint32_t id, protocol;
};

struct fragment {
    struct fragment_key key;
    struct slice bytes;
    size_t offset;
    bool is_last;
    uint8_t next_header; /* IPv6; on completion it becomes the first fragment's */
};

struct fragment_table {
    struct table table;
    struct clock clock;
    struct timer_queue timeouts;
    struct buffer whole;
    struct counters *counters;
    size_t used, cap;
    uint64_t seed;
};

void fragment_table_init(struct fragment_table *table, size_t cap, struct counters *counters,
                         uint64_t seed);
void fragment_table_free(struct fragment_table *table);
/* True if this completes a packet, whose payload then lasts until the next call. */
bool fragment_add(struct fragment_table *table, struct fragment *fragment, struct slice *whole);

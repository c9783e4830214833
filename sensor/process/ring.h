/* Reading the kernel's ring buffer through its mapping alone. libbpf's reader needs the bpf system
 * call, which kernels before 5.19 refuse once privileges are gone. */
#pragma once

#include "egret/bytes.h"

struct ring {
    _Atomic unsigned long *consumed;
    _Atomic unsigned long *produced;
    uint8_t *data; /* mapped twice in a row, so that no record wraps */
    size_t size, page;
};

bool ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);
/* Hands over every record that is complete. One caller at a time. */
void ring_consume(struct ring *ring, void (*use)(void *context, struct slice record),
                  void *context);

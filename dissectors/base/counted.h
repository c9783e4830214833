/* A count of references, for an object that threads share and none changes. */
#pragma once

#include <stdatomic.h>

struct counted {
    atomic_size_t references;
    void (*free)(struct counted *counted);
};

/* Each takes NULL too. */
static inline struct counted *counted_retain(struct counted *counted) {
    if (counted) {
        atomic_fetch_add(&counted->references, 1);
    }
    return counted;
}

static inline void counted_release(struct counted *counted) {
    if (counted && atomic_fetch_sub(&counted->references, 1) == 1) {
        counted->free(counted);
    }
}

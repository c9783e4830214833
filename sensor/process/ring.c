/* The layout is in the kernel's Documentation/bpf/ringbuf.rst. */
#include "ring.h"

#include <linux/bpf.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* A record that another processor is still writing is done within microseconds, and the one that is
 * wanted may be behind it. */
enum { MOST_SPINS = 100000 };

bool ring_map(struct ring *ring, int fd, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    void *producer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, (off_t)page);
    if (consumer == MAP_FAILED || producer == MAP_FAILED) {
        return false;
    }
    *ring = (struct ring){consumer, producer, (uint8_t *)producer + page, size, page};
    return true;
}

void ring_unmap(struct ring *ring) {
    if (ring->data) {
        munmap((void *)ring->consumed, ring->page);
        munmap((void *)ring->produced, ring->page + 2 * ring->size);
    }
}

void ring_consume(struct ring *ring, void (*use)(void *context, struct slice record),
                  void *context) {
    unsigned long at = atomic_load(ring->consumed);
    unsigned long end = atomic_load(ring->produced);
    for (size_t spins = 0; at < end && spins < MOST_SPINS;) {
        uint8_t *record = ring->data + (at & (ring->size - 1));
        uint32_t header = atomic_load((_Atomic uint32_t *)(void *)record);
        size_t len = header & ~(uint32_t)(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);
        if (header & (uint32_t)BPF_RINGBUF_BUSY_BIT) {
            spins++;
            continue;
        }
        if (!(header & BPF_RINGBUF_DISCARD_BIT)) {
            use(context, slice_make(record + BPF_RINGBUF_HDR_SZ, len));
        }
        at += (BPF_RINGBUF_HDR_SZ + len + 7) & ~(size_t)7;
        atomic_store(ring->consumed, at);
    }
}

/* IP addresses. IPv4 is held in its IPv6-mapped form, so one type serves both. */
#pragma once

#include "base/bytes.h"

enum { ADDRESS_TEXT_SIZE = 46, ENDPOINT_TEXT_SIZE = 56 };

struct address {
    uint8_t bytes[16];
};

struct endpoint {
    struct address address;
    uint16_t port;
};

struct network {
    struct address address;
    uint8_t prefix; /* out of 128 bits, also for IPv4 */
};

#define IPV4(a, b, c, d)                  \
    {                                     \
        { [10] = 0xff, 0xff, a, b, c, d } \
    }

static inline bool address_equal(const struct address *a, const struct address *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b) {
    return a->port == b->port && address_equal(&a->address, &b->address);
}

static inline bool address_is_v4(const struct address *address) {
    static const struct address mapped = IPV4(0, 0, 0, 0);
    return memcmp(address, &mapped, 12) == 0;
}

/* Written as the two words that it will be read as, which spares the processor a stall. */
static ALWAYS_INLINE void read_ipv4(struct reader *r, struct address *address) {
    uint64_t words[2] = {0, htobe64((uint64_t)0xffff << 32 | read_be32(r))};
    memcpy(address->bytes, words, sizeof words);
}

static inline void read_ipv6(struct reader *r, struct address *address) {
    read_into(r, address->bytes, 16);
}

static inline bool network_contains(const struct network *network, const struct address *address) {
    const uint8_t *base = network->address.bytes;
    uint64_t high = be64toh(word_at(base) ^ word_at(address->bytes));
    uint64_t low = be64toh(word_at(base + 8) ^ word_at(address->bytes + 8));
    if (network->prefix > 64) {
        return high == 0 && low >> (128 - network->prefix) == 0;
    }
    return network->prefix == 0 || high >> (64 - network->prefix) == 0;
}

static inline bool network_overlaps(const struct network *a, const struct network *b) {
    return network_contains(a, &b->address) || network_contains(b, &a->address);
}

bool address_is_loopback(const struct address *address);
/* The IPv4 address inside a NAT64, 6to4, Teredo or IPv4-compatible address; else the address. */
struct address address_unwrap(const struct address *address);

/* The standard spellings only; url.h knows the others. */
bool address_parse(struct slice text, struct address *address);
bool network_parse(struct slice text, struct network *network);    /* address or CIDR */
bool endpoint_parse(struct slice text, struct endpoint *endpoint); /* a.b.c.d:port or [v6]:port */
bool port_parse(struct slice text, uint16_t *port);

/* Each returns `out`. */
char *address_format(const struct address *address, char out[ADDRESS_TEXT_SIZE]);
char *network_format(const struct network *network, char out[ENDPOINT_TEXT_SIZE]);
char *endpoint_format(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE]);

/* Community ID version 1, with seed 0: https://github.com/corelight/community-id-spec */
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "render.h"

static void add_address(struct buffer *out, const struct address *address, bool as_v4) {
    buffer_add(out, slice_last(slice_make(address->bytes, sizeof address->bytes), as_v4 ? 4 : 16));
}

/* In place of ports, ICMP has its type and the type that answers it. False for a type without one:
 * that has its code instead, and its ends keep their order. */
static bool set_icmp_ports(struct ends *ends) {
    static const uint8_t pairs[][3] = {
        {TRANSPORT_ICMP, 8, 0},       {TRANSPORT_ICMP, 10, 9},      {TRANSPORT_ICMP, 13, 14},
        {TRANSPORT_ICMP, 15, 16},     {TRANSPORT_ICMP, 17, 18},     {TRANSPORT_ICMPV6, 128, 129},
        {TRANSPORT_ICMPV6, 130, 131}, {TRANSPORT_ICMPV6, 133, 134}, {TRANSPORT_ICMPV6, 135, 136},
        {TRANSPORT_ICMPV6, 139, 140}, {TRANSPORT_ICMPV6, 144, 145}};
    uint8_t type = ends->icmp_type;
    ends->source.port = type;
    ends->destination.port = ends->icmp_code;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i][0] == ends->transport && (pairs[i][1] == type || pairs[i][2] == type)) {
            ends->destination.port = pairs[i][pairs[i][1] == type ? 2 : 1];
            return true;
        }
    }
    return false;
}

void community_id(const struct ends *ends, char id[COMMUNITY_ID_SIZE]) {
    struct ends flow = *ends;
    bool is_one_way = transport_is_icmp(flow.transport) && !set_icmp_ports(&flow);
    int order = memcmp(&flow.source.address, &flow.destination.address, sizeof(struct address));
    bool is_ordered = is_one_way || (order ? order < 0 : flow.source.port < flow.destination.port);
    const struct endpoint *first = is_ordered ? &flow.source : &flow.destination;
    const struct endpoint *second = is_ordered ? &flow.destination : &flow.source;
    bool as_v4 = address_is_v4(&first->address) && address_is_v4(&second->address);
    const uint8_t seed[2] = {0};
    const uint8_t tail[] = {ends->transport,
                            0,
                            (uint8_t)(first->port >> 8),
                            (uint8_t)first->port,
                            (uint8_t)(second->port >> 8),
                            (uint8_t)second->port};
    uint8_t digest[SHA_DIGEST_LENGTH];
    struct buffer hashed = {0};
    buffer_add(&hashed, slice_make(seed, sizeof seed));
    add_address(&hashed, &first->address, as_v4);
    add_address(&hashed, &second->address, as_v4);
    buffer_add(&hashed, slice_make(tail, sizeof tail));
    SHA1(hashed.data, hashed.len, digest);
    buffer_free(&hashed);
    id[0] = '1';
    id[1] = ':';
    EVP_EncodeBlock((uint8_t *)id + 2, digest, sizeof digest);
}

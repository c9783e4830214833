/* Community ID version 1, with seed 0: https://github.com/corelight/community-id-spec */
#include <sha1.h>

#include "render.h"

static void add_address(SHA1_CTX *sha, const struct address *address, bool as_v4) {
    SHA1Update(sha, address->bytes + (as_v4 ? 12 : 0), as_v4 ? 4 : 16);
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
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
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
    uint8_t digest[SHA1_DIGEST_LENGTH + 1] = {0};
    SHA1_CTX sha;
    SHA1Init(&sha);
    SHA1Update(&sha, seed, sizeof seed);
    add_address(&sha, &first->address, as_v4);
    add_address(&sha, &second->address, as_v4);
    SHA1Update(&sha, tail, sizeof tail);
    SHA1Final(digest, &sha);

    *id++ = '1';
    *id++ = ':';
    for (size_t bit = 0; bit < (size_t)SHA1_DIGEST_LENGTH * 8; bit += 6) {
        *id++ = digits[(digest[bit / 8] << 8 | digest[bit / 8 + 1]) >> (10 - bit % 8) & 63];
    }
    *id++ = '=';
    *id = '\0';
}

/* Community ID version 1, with seed 0: https://github.com/corelight/community-id-spec */
#include <sha1.h>

#include "render.h"

static void add_address(SHA1_CTX *sha, const struct address *address, bool as_v4) {
    SHA1Update(sha, address->bytes + (as_v4 ? 12 : 0), as_v4 ? 4 : 16);
}

void community_id(const struct ends *ends, char id[COMMUNITY_ID_SIZE]) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    int order = memcmp(&ends->source.address, &ends->destination.address, sizeof(struct address));
    bool is_ordered = order ? order < 0 : ends->source.port < ends->destination.port;
    const struct endpoint *first = is_ordered ? &ends->source : &ends->destination;
    const struct endpoint *second = is_ordered ? &ends->destination : &ends->source;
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

#include "base/address.h"

#include <arpa/inet.h>
#include <stdio.h>

enum { V4_PREFIX = 96 };

bool address_is_loopback(const struct address *address) {
    static const struct address v6_loopback = {{[15] = 1}};
    return address_is_v4(address) ? address->bytes[12] == 127
                                  : address_equal(address, &v6_loopback);
}

/* Each site picks the length of its prefix within 64:ff9b:1::/48 (RFC 8215). Zeros follow the IPv4
 * address, and byte 8 is never part of it (RFC 6052), so its last byte tells the length. */
static struct address unwrap_local_nat64(const struct address *address) {
    static const uint8_t places[][4] = {
        {12, 13, 14, 15}, {9, 10, 11, 12}, {7, 9, 10, 11}, {6, 7, 9, 10}};
    const uint8_t *bytes = address->bytes;
    bool is_96 = bytes[13] || bytes[14] || bytes[15] || !(bytes[9] || bytes[10] || bytes[11]);
    const uint8_t *at = places[is_96 ? 0 : bytes[12] ? 1 : bytes[11] ? 2 : 3];
    return (struct address)IPV4(bytes[at[0]], bytes[at[1]], bytes[at[2]], bytes[at[3]]);
}

struct address address_unwrap(const struct address *address) {
    static const struct {
        struct network network;
        uint8_t offset, invert;
    } wrappers[] = {
        {{{{0x00, 0x64, 0xff, 0x9b}}, 96}, 12, 0}, /* NAT64 */
        {{{{0x20, 0x02}}, 16}, 2, 0},              /* 6to4 */
        {{{{0x20, 0x01}}, 32}, 12, 0xff},          /* Teredo */
        {{{{0}}, 96}, 12, 0},                      /* IPv4-compatible */
    };
    static const struct network unspecified_or_loopback = {{{0}}, 127};
    static const struct network local_nat64 = {{{0x00, 0x64, 0xff, 0x9b, 0x00, 0x01}}, 48};
    if (address_is_v4(address) || network_contains(&unspecified_or_loopback, address)) {
        return *address;
    }
    if (network_contains(&local_nat64, address)) {
        return unwrap_local_nat64(address);
    }
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        if (network_contains(&wrappers[i].network, address)) {
            struct address inner = IPV4(0, 0, 0, 0);
            for (size_t n = 0; n < 4; n++) {
                inner.bytes[12 + n] = address->bytes[wrappers[i].offset + n] ^ wrappers[i].invert;
            }
            return inner;
        }
    }
    return *address;
}

bool address_parse(struct slice text, struct address *address) {
    char string[ADDRESS_TEXT_SIZE];
    slice_to_string(text, string, sizeof string);
    if (strlen(string) != text.len) {
        return false;
    }
    *address = (struct address)IPV4(0, 0, 0, 0);
    return inet_pton(AF_INET, string, address->bytes + 12) == 1 ||
           inet_pton(AF_INET6, string, address->bytes) == 1;
}

bool network_parse(struct slice text, struct network *network) {
    bool has_prefix = slice_find_byte(text, '/') < text.len;
    struct slice base = slice_split(&text, '/');
    uint64_t implied = slice_find_byte(base, ':') < base.len ? 0 : V4_PREFIX;
    uint64_t prefix = 128 - implied;
    if (!address_parse(base, &network->address) ||
        (has_prefix && !slice_to_number(text, 10, &prefix)) || prefix + implied > 128) {
        return false;
    }
    network->prefix = (uint8_t)(prefix + implied);
    return true;
}

bool port_parse(struct slice text, uint16_t *port) {
    uint64_t number;
    if (!slice_to_number(text, 10, &number) || number == 0 || number > UINT16_MAX) {
        return false;
    }
    *port = (uint16_t)number;
    return true;
}

bool endpoint_parse(struct slice text, struct endpoint *endpoint) {
    size_t colon = slice_find_last_byte(text, ':');
    struct slice host = slice_first(text, colon);
    if (slice_at(host, 0) == '[' && slice_at(host, host.len - 1) == ']') {
        host = slice_range(host, 1, host.len - 1);
    } else if (slice_find_byte(host, ':') < host.len) {
        return false;
    }
    return address_parse(host, &endpoint->address) &&
           port_parse(slice_from(text, colon + 1), &endpoint->port);
}

char *address_format(const struct address *address, char out[ADDRESS_TEXT_SIZE]) {
    bool v4 = address_is_v4(address);
    inet_ntop(v4 ? AF_INET : AF_INET6, address->bytes + (v4 ? 12 : 0), out, ADDRESS_TEXT_SIZE);
    return out;
}

char *network_format(const struct network *network, char out[ENDPOINT_TEXT_SIZE]) {
    size_t len = strlen(address_format(&network->address, out));
    if (network->prefix < 128) {
        int implied = address_is_v4(&network->address) ? V4_PREFIX : 0;
        snprintf(out + len, ENDPOINT_TEXT_SIZE - len, "/%d", network->prefix - implied);
    }
    return out;
}

char *endpoint_format(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE]) {
    char host[ADDRESS_TEXT_SIZE];
    address_format(&endpoint->address, host);
    snprintf(out, ENDPOINT_TEXT_SIZE, address_is_v4(&endpoint->address) ? "%s:%u" : "[%s]:%u", host,
             endpoint->port);
    return out;
}

/* IPv4 (RFC 791) and IPv6 (RFC 8200). Checksums are not checked: offload leaves them unfilled. */
#include "layers.h"

enum {
    PROTOCOL_HOP_BY_HOP = 0,
    PROTOCOL_IPV4 = 4,
    PROTOCOL_IPV6 = 41,
    PROTOCOL_ROUTING = 43,
    PROTOCOL_FRAGMENT = 44,
    PROTOCOL_GRE = 47,
    PROTOCOL_AUTHENTICATION = 51,
    PROTOCOL_OPTIONS = 60,
    PROTOCOL_MPLS = 137,
};

/* Drops link padding and an FCS, or notes how much a snap length or a mirror cut off. */
static void set_payload_len(struct walk *walk, size_t len) {
    walk->uncaptured = size_less(len, walk->reader.rest.len);
    walk->reader.rest = slice_first(walk->reader.rest, len);
}

static enum layer layer_of_protocol(struct walk *walk, uint8_t protocol) {
    switch (protocol) {
    case TRANSPORT_TCP:
        return LAYER_TCP;
    case TRANSPORT_UDP:
        return LAYER_UDP;
    case TRANSPORT_ICMP:
    case TRANSPORT_ICMPV6:
        walk->packet->transport = protocol;
        return LAYER_ICMP;
    case PROTOCOL_GRE:
        return LAYER_GRE;
    case PROTOCOL_IPV4:
    case PROTOCOL_IPV6:
        return tunnel_enter(walk, TUNNEL_IP, 0, LAYER_IP);
    case PROTOCOL_MPLS:
        return tunnel_enter(walk, TUNNEL_IP, 0, LAYER_MPLS);
    default:
        return LAYER_OTHER;
    }
}

/* True once the packet is whole; the walk then goes on in the reassembled bytes. */
static __attribute__((noinline)) bool reassemble(struct walk *walk, struct fragment *fragment) {
    if (walk->uncaptured) {
        walk->decoder->counters->packets_cut++;
    }
    fragment->key.source = walk->packet->source.address;
    fragment->key.destination = walk->packet->destination.address;
    fragment->bytes = walk->reader.rest;
    walk->uncaptured = 0;
    walk->packet->is_lent = false;
    walk->has_wrapper = false; /* its bytes may be those of an earlier reassembly */
    return fragment_add(&walk->decoder->fragments, fragment, &walk->reader.rest);
}

static enum layer ipv4(struct walk *walk) {
    struct reader *r = &walk->reader;
    struct reader header = read_fixed(r, 20);
    size_t header_len = (size_t)(read_u8(&header) & 0x0f) * 4;
    read_skip(&header, 1);
    size_t total_len = read_be16(&header);
    uint16_t id = walk->packet->ip_id = read_be16(&header);
    uint16_t placement = read_be16(&header);
    walk->packet->hop_limit = read_u8(&header);
    uint8_t protocol = read_u8(&header);
    read_skip(&header, 2);
    read_ipv4(&header, &walk->packet->source.address);
    read_ipv4(&header, &walk->packet->destination.address);
    read_skip(r, size_less(header_len, 20));
    if (r->failed || header_len < 20 || (total_len && total_len < header_len)) {
        return LAYER_INVALID;
    }
    if (total_len) { /* segmentation offload leaves it 0 */
        set_payload_len(walk, total_len - header_len);
    }
    if (placement & 0x3fff) {
        struct fragment fragment = {.key = {.id = id, .protocol = protocol},
                                    .offset = (size_t)(placement & 0x1fff) * 8,
                                    .is_last = !(placement & 0x2000)};
        if (!reassemble(walk, &fragment)) {
            return LAYER_ACCOUNTED;
        }
    }
    return layer_of_protocol(walk, protocol);
}

static bool ipv6_fragment(struct walk *walk, uint8_t *next) {
    struct reader *r = &walk->reader;
    struct fragment fragment = {.next_header = read_u8(r)};
    read_skip(r, 1);
    uint16_t placement = read_be16(r);
    fragment.key.id = read_be32(r);
    fragment.offset = placement & 0xfff8;
    fragment.is_last = !(placement & 1);
    bool stands_alone = fragment.offset == 0 && fragment.is_last;
    bool whole = stands_alone || (!r->failed && reassemble(walk, &fragment));
    *next = fragment.next_header;
    return whole;
}

static enum layer ipv6(struct walk *walk) {
    struct reader *r = &walk->reader;
    read_skip(r, 2);
    walk->packet->ip_id = read_be16(r);
    size_t payload_len = read_be16(r);
    uint8_t next = read_u8(r);
    walk->packet->hop_limit = read_u8(r);
    read_ipv6(r, &walk->packet->source.address);
    read_ipv6(r, &walk->packet->destination.address);
    if (payload_len) { /* 0 in a jumbogram and with BIG TCP */
        set_payload_len(walk, payload_len);
    }
    while (!r->failed) {
        uint8_t header = next;
        if (header == PROTOCOL_FRAGMENT) {
            if (!ipv6_fragment(walk, &next)) {
                return LAYER_ACCOUNTED;
            }
        } else if (header == PROTOCOL_HOP_BY_HOP || header == PROTOCOL_ROUTING ||
                   header == PROTOCOL_OPTIONS || header == PROTOCOL_AUTHENTICATION) {
            next = read_u8(r);
            size_t unit = header == PROTOCOL_AUTHENTICATION ? 4 : 8;
            read_skip(r, read_u8(r) * unit + 6);
        } else {
            return layer_of_protocol(walk, header);
        }
    }
    return LAYER_INVALID;
}

enum layer ip_decode(struct walk *walk) {
    switch (slice_at(walk->reader.rest, 0) / 16) {
    case 4:
        return ipv4(walk);
    case 6:
        return ipv6(walk);
    default:
        return LAYER_INVALID;
    }
}

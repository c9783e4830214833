/* Link layers: https://www.tcpdump.org/linktypes.html */
#include "layers.h"

typedef enum layer link_reader(struct walk *walk);

enum layer layer_of_ethertype(uint16_t type) {
    switch (type) {
    case 0x0800:
    case 0x86dd:
        return LAYER_IP;
    case 0x8100:
    case 0x88a8:
    case 0x9100:
        return LAYER_VLAN;
    case 0x8926:
        return LAYER_VN_TAG;
    case 0x8903:
        return LAYER_FABRICPATH;
    case 0x8847:
    case 0x8848:
        return LAYER_MPLS;
    case 0x8864:
        return LAYER_PPPOE;
    case 0x880b:
        return LAYER_PPP;
    case 0x6558:
        return LAYER_ETHERNET;
    default:
        return LAYER_OTHER;
    }
}

/* A value up to 1500 is an 802.3 length, and the type follows in a SNAP header (RFC 1042). */
static enum layer read_type(struct reader *r) {
    uint16_t type = read_be16(r);
    if (type <= 1500 && slice_starts(r->rest, "\xaa\xaa\x03")) {
        read_skip(r, 6);
        type = read_be16(r);
    }
    return layer_of_ethertype(type);
}

enum layer link_ethernet(struct walk *walk) {
    read_skip(&walk->reader, 12);
    return read_type(&walk->reader);
}

enum layer link_vlan(struct walk *walk) {
    walk->packet->encapsulation.vlan = read_be16(&walk->reader) & 0x0fff;
    return read_type(&walk->reader);
}

/* Cisco's tag for the ports of a fabric extender. */
enum layer link_vn_tag(struct walk *walk) {
    read_skip(&walk->reader, 4);
    return read_type(&walk->reader);
}

/* The outer addresses name switches. A tag and a hop count follow, and then a whole frame. */
enum layer link_fabricpath(struct walk *walk) {
    read_skip(&walk->reader, 2);
    return LAYER_ETHERNET;
}

/* RFC 3032. Nothing names the payload, so its first four bits must tell (RFC 4385). */
enum layer link_mpls(struct walk *walk) {
    struct reader *r = &walk->reader;
    while (!(read_be32(r) & 0x100) && !r->failed) {
    }
    int version = slice_at(r->rest, 0) / 16;
    if (version == 4 || version == 6) {
        return LAYER_IP;
    }
    struct reader plain = reader_of(slice_from(r->rest, 12));
    if (version == 0 && layer_of_ethertype(read_be16(&plain)) == LAYER_OTHER) {
        read_skip(r, 4); /* the pseudowire's control word */
    }
    return LAYER_ETHERNET;
}

enum layer link_pppoe(struct walk *walk) {
    read_skip(&walk->reader, 6);
    return LAYER_PPP;
}

enum layer link_ppp(struct walk *walk) {
    struct reader *r = &walk->reader;
    if (slice_starts(r->rest, "\xff\x03")) {
        read_skip(r, 2);
    }
    bool compressed = slice_at(r->rest, 0) & 1;
    uint16_t protocol = compressed ? read_u8(r) : read_be16(r);
    if (protocol == 0x0281) {
        return LAYER_MPLS;
    }
    return protocol == 0x21 || protocol == 0x57 ? LAYER_IP : LAYER_OTHER;
}

static enum layer link_raw(struct walk *walk) {
    (void)walk;
    return LAYER_IP;
}

/* The address family is in the writer's byte order, and each BSD has its own number for IPv6. */
static enum layer link_loopback(struct walk *walk) {
    uint32_t word = read_be32(&walk->reader);
    uint32_t family = word > 0xffff ? __builtin_bswap32(word) : word;
    bool is_ip =
        family == 2 || family == 10 || family == 23 || family == 24 || family == 28 || family == 30;
    return is_ip ? LAYER_IP : LAYER_OTHER;
}

static uint8_t cooked_direction(uint16_t device_type, uint16_t packet_type) {
    enum { LOOPBACK_DEVICE = 772, OUTGOING = 4 };
    if (device_type == LOOPBACK_DEVICE) {
        return DIRECTION_LOOPED;
    }
    return packet_type == OUTGOING ? DIRECTION_OUT : DIRECTION_IN;
}

static enum layer link_cooked(struct walk *walk) {
    uint16_t packet_type = read_be16(&walk->reader);
    walk->packet->direction = cooked_direction(read_be16(&walk->reader), packet_type);
    read_skip(&walk->reader, 10);
    return read_type(&walk->reader);
}

static enum layer link_cooked_v2(struct walk *walk) {
    uint16_t type = read_be16(&walk->reader);
    read_skip(&walk->reader, 6);
    uint16_t device_type = read_be16(&walk->reader);
    walk->packet->direction = cooked_direction(device_type, read_u8(&walk->reader));
    read_skip(&walk->reader, 9);
    return layer_of_ethertype(type);
}

/* Attributes are in the writer's byte order. Their types are small, which gives the order away. */
static enum layer link_nflog(struct walk *walk) {
    enum { PAYLOAD = 9, HEADER = 4 };
    struct reader *r = &walk->reader;
    read_skip(r, 4);
    bool big_endian = slice_at(r->rest, 2) == 0;
    while (r->rest.len) {
        size_t len = read_u16(r, big_endian);
        uint16_t type = read_u16(r, big_endian);
        if (len < HEADER) {
            return LAYER_INVALID;
        }
        if (type == PAYLOAD) {
            r->rest = slice_first(r->rest, len - HEADER);
            return LAYER_IP;
        }
        r->rest = slice_from(r->rest, (len - HEADER + 3) & ~(size_t)3);
    }
    return LAYER_OTHER;
}

static link_reader *reader_of_link(int link_type) {
    switch (link_type) {
    case 1:
        return link_ethernet;
    case 0:   /* NULL */
    case 108: /* LOOP */
        return link_loopback;
    case 9:
    case 50:
        return link_ppp;
    case 51:
        return link_pppoe;
    case 12: /* raw IP, as each system numbers it */
    case 14:
    case 101:
    case 228:
    case 229:
        return link_raw;
    case 113:
        return link_cooked;
    case 276:
        return link_cooked_v2;
    case 239:
        return link_nflog;
    default:
        return NULL;
    }
}

bool link_type_supported(int link_type) {
    return reader_of_link(link_type) != NULL;
}

enum layer link_start(struct walk *walk, int link_type) {
    link_reader *read_link = reader_of_link(link_type);
    if (!read_link) {
        walk->decoder->counters->packets_unknown_link++;
        return LAYER_ACCOUNTED;
    }
    return read_link(walk);
}

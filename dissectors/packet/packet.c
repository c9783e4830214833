#include "layers.h"

struct packet_decoder *packet_decoder_new(const struct limits *limits, struct counters *counters,
                                          uint64_t seed) {
    struct packet_decoder *decoder = allocate(sizeof *decoder);
    decoder->limits = limits;
    decoder->counters = counters;
    fragment_table_init(&decoder->fragments, limits->fragment_bytes, counters, seed);
    packet_decoder_set_ports(decoder, &(struct tunnel_ports){0});
    return decoder;
}

void packet_decoder_free(struct packet_decoder *decoder) {
    fragment_table_free(&decoder->fragments);
    free(decoder);
}

const char *transport_name(uint8_t transport) {
    if (transport_is_icmp(transport)) {
        return transport == TRANSPORT_ICMP ? "icmp" : "ipv6-icmp";
    }
    return transport == TRANSPORT_TCP ? "tcp" : "udp";
}

static void take_payload(const struct walk *walk, struct packet *packet) {
    packet->payload = walk->reader.rest;
    packet->missing = (uint32_t)size_min(walk->uncaptured, 16 * MIB);
}

/* RFC 9293 */
static enum layer tcp(struct walk *walk) {
    struct reader *r = &walk->reader;
    struct packet *packet = walk->packet;
    struct reader header = read_fixed(r, 14);
    packet->transport = TRANSPORT_TCP;
    packet->source.port = read_be16(&header);
    packet->destination.port = read_be16(&header);
    packet->seq = read_be32(&header);
    packet->ack = read_be32(&header);
    size_t header_len = (size_t)(read_u8(&header) >> 4) * 4;
    packet->tcp_flags = read_u8(&header);
    if (header_len < 20) {
        return LAYER_INVALID;
    }
    /* A short snap length may cut into the options, which are not needed. */
    size_t unread = header_len - 14;
    size_t cut = size_min(size_less(unread, r->rest.len), walk->uncaptured);
    read_skip(r, unread - cut);
    walk->uncaptured -= cut;
    return LAYER_DONE;
}

/* RFC 768 */
static enum layer udp(struct walk *walk) {
    struct reader *r = &walk->reader;
    struct packet *packet = walk->packet;
    packet->transport = TRANSPORT_UDP;
    packet->source.port = read_be16(r);
    packet->destination.port = read_be16(r);
    read_skip(r, 4);
    bool is_dns_reply = packet->source.port == DNS_PORT;
    enum layer next =
        is_dns_reply ? LAYER_DONE : tunnel_of_udp_port(walk->decoder, packet->destination.port);
    if (next != LAYER_DONE && !r->failed) {
        walk->has_wrapper = true;
        walk->decoder->wrapper = *packet;
        take_payload(walk, &walk->decoder->wrapper);
    }
    return next;
}

/* RFC 792, RFC 4443 */
static enum layer icmp(struct walk *walk) {
    struct reader header = read_fixed(&walk->reader, 8);
    struct packet *packet = walk->packet;
    packet->source.port = packet->destination.port = 0;
    packet->icmp.type = read_u8(&header);
    packet->icmp.code = read_u8(&header);
    return LAYER_DONE;
}

static enum layer (*const steps[LAYER_DONE])(struct walk *) = {
    [LAYER_ETHERNET] = link_ethernet,
    [LAYER_VLAN] = link_vlan,
    [LAYER_VN_TAG] = link_vn_tag,
    [LAYER_FABRICPATH] = link_fabricpath,
    [LAYER_MPLS] = link_mpls,
    [LAYER_PPPOE] = link_pppoe,
    [LAYER_PPP] = link_ppp,
    [LAYER_IP] = ip_decode,
    [LAYER_GRE] = tunnel_gre,
    [LAYER_VXLAN] = tunnel_vxlan,
    [LAYER_GENEVE] = tunnel_geneve,
    [LAYER_TZSP] = tunnel_tzsp,
    [LAYER_TCP] = tcp,
    [LAYER_UDP] = udp,
    [LAYER_ICMP] = icmp,
};

/* Most frames need no others, and calls that are spelt out can be inlined. */
static ALWAYS_INLINE enum layer take_usual_steps(struct walk *walk, int link_type) {
    enum { ETHERNET = 1 };
    enum layer layer = link_type == ETHERNET ? link_ethernet(walk) : link_start(walk, link_type);
    layer = layer == LAYER_IP && !walk->reader.failed ? ip_decode(walk) : layer;
    return layer == LAYER_TCP && !walk->reader.failed ? tcp(walk) : layer;
}

__attribute__((flatten)) bool packet_decode(struct packet_decoder *decoder,
                                            const struct frame *frame, int64_t now,
                                            struct packet *packet) {
    struct counters *counters = decoder->counters;
    struct walk walk = {decoder, packet, reader_of(frame->bytes),
                        size_less(frame->wire_len, frame->bytes.len), 0};
    packet->stamp = frame->stamp;
    packet->is_lent = frame->is_lent;
    packet->direction = frame->direction;
    packet->encapsulation = (struct encapsulation){0};
    if (decoder->fragments.table.count) {
        clock_advance(&decoder->fragments.clock, now);
    }
    decoder->fragments.clock.now = now;

    /* Every step consumes bytes or ends the walk. */
    enum layer layer = take_usual_steps(&walk, frame->link_type);
    while (layer < LAYER_DONE && !walk.reader.failed) {
        layer = steps[layer](&walk);
    }
    layer = walk.reader.failed ? LAYER_INVALID : layer;
    counters->packets_undecodable += layer == LAYER_INVALID;
    if (layer != LAYER_DONE && walk.has_wrapper) {
        *packet = decoder->wrapper; /* anyone can send anything to a tunnel's port */
        return true;
    }
    if (layer != LAYER_DONE) {
        counters->packets_other_protocol += layer == LAYER_OTHER;
        return false;
    }
    take_payload(&walk, packet);
    counters->packets_cut += packet->missing > 0;
    counters->packets_tunnelled += walk.tunnels > 0;
    return true;
}

/* The tunnels in which mirrors deliver traffic. */
#include "layers.h"

const char *tunnel_name(enum tunnel tunnel) {
    static const char *const names[] = {NULL,     "vxlan",    "geneve", "gre",
                                        "erspan", "ip-in-ip", "tzsp"};
    return names[tunnel];
}

enum layer tunnel_enter(struct walk *walk, enum tunnel kind, uint32_t id, enum layer inner) {
    if (walk->tunnels++ == walk->decoder->limits->tunnel_depth) {
        walk->decoder->counters->limit_tunnel_depth++;
        return LAYER_ACCOUNTED;
    }
    walk->packet->encapsulation.tunnel = (uint8_t)kind;
    walk->packet->encapsulation.tunnel_id = id;
    return inner;
}

static void add_ports(struct packet_decoder *decoder, const struct port_list *list,
                      enum layer layer) {
    for (size_t i = 0; i < MOST_TUNNEL_PORTS && list->ports[i]; i++) {
        decoder->udp_tunnels[decoder->udp_tunnel_count].port = list->ports[i];
        decoder->udp_tunnels[decoder->udp_tunnel_count++].layer = (uint8_t)layer;
    }
}

/* Ports that were set come first, so that one can be taken from another kind's usual ones. */
void packet_decoder_set_ports(struct packet_decoder *decoder, const struct tunnel_ports *ports) {
    const struct {
        const struct port_list *given;
        struct port_list usual;
        enum layer layer;
    } kinds[] = {
        /* 4790 is VXLAN-GPE; 8472 is Linux's default, and flannel's. */
        {&ports->vxlan, {.ports = {4789, 4790, 8472}}, LAYER_VXLAN},
        {&ports->geneve, {.ports = {6081}}, LAYER_GENEVE},
        {&ports->tzsp, {.ports = {37008}}, LAYER_TZSP},
    };
    decoder->udp_tunnel_count = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].given->is_set) {
            add_ports(decoder, kinds[i].given, kinds[i].layer);
        }
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!kinds[i].given->is_set) {
            add_ports(decoder, &kinds[i].usual, kinds[i].layer);
        }
    }
}

enum layer tunnel_of_udp_port(const struct packet_decoder *decoder, uint16_t port) {
    for (size_t i = 0; i < decoder->udp_tunnel_count; i++) {
        if (decoder->udp_tunnels[i].port == port) {
            return decoder->udp_tunnels[i].layer;
        }
    }
    return LAYER_DONE;
}

/* RFC 7348. The GPE form names what it carries. */
enum layer tunnel_vxlan(struct walk *walk) {
    enum { NAMES_PROTOCOL = 0x04000000, IPV4_INSIDE = 1, IPV6_INSIDE = 2 };
    uint32_t flags = read_be32(&walk->reader);
    uint32_t id = read_be32(&walk->reader) >> 8;
    uint32_t protocol = flags & NAMES_PROTOCOL ? flags & 0xff : 0;
    bool bare_ip = protocol == IPV4_INSIDE || protocol == IPV6_INSIDE;
    return tunnel_enter(walk, TUNNEL_VXLAN, id, bare_ip ? LAYER_IP : LAYER_ETHERNET);
}

/* RFC 8926 */
enum layer tunnel_geneve(struct walk *walk) {
    struct reader *r = &walk->reader;
    size_t options_len = (size_t)(read_be16(r) >> 8 & 0x3f) * 4;
    uint16_t type = read_be16(r);
    uint32_t id = read_be32(r) >> 8;
    read_skip(r, options_len);
    return tunnel_enter(walk, TUNNEL_GENEVE, id, layer_of_ethertype(type));
}

/* The TaZmen Sniffer Protocol, in which MikroTik routers mirror: a header, tags, and a frame. */
enum layer tunnel_tzsp(struct walk *walk) {
    enum { VERSION = 1, LAST_TYPE_WITH_FRAME = 1, ETHERNET = 1, TAG_PADDING = 0, TAG_END = 1 };
    struct reader *r = &walk->reader;
    if (read_u8(r) != VERSION || read_u8(r) > LAST_TYPE_WITH_FRAME || read_be16(r) != ETHERNET) {
        return LAYER_OTHER;
    }
    for (uint8_t tag; (tag = read_u8(r)) != TAG_END && !r->failed;) {
        read_skip(r, tag == TAG_PADDING ? 0 : read_u8(r));
    }
    return tunnel_enter(walk, TUNNEL_TZSP, 0, LAYER_ETHERNET);
}

/* draft-foschiano-erspan-03, types II and III */
static enum layer erspan(struct walk *walk, bool type_3) {
    enum { HAS_SUBHEADER = 1, CARRIES_IP = 2 };
    struct reader *r = &walk->reader;
    uint32_t session = read_be32(r) & 0x03ff;
    read_skip(r, 4);
    uint32_t flags = type_3 ? read_be32(r) : 0;
    read_skip(r, flags & HAS_SUBHEADER ? 8 : 0);
    bool bare_ip = (flags >> 10 & 0x1f) == CARRIES_IP;
    return tunnel_enter(walk, TUNNEL_ERSPAN, session, bare_ip ? LAYER_IP : LAYER_ETHERNET);
}

/* RFC 2784, RFC 2890, and PPTP's variant in RFC 2637 */
enum layer tunnel_gre(struct walk *walk) {
    enum { CHECKSUM = 0x8000, KEY = 0x2000, SEQUENCE = 0x1000, ACKNOWLEDGEMENT = 0x0080 };
    enum { ERSPAN_1_OR_2 = 0x88be, ERSPAN_3 = 0x22eb };
    struct reader *r = &walk->reader;
    uint16_t flags = read_be16(r);
    uint16_t type = read_be16(r);
    read_skip(r, flags & CHECKSUM ? 4 : 0);
    uint32_t key = flags & KEY ? read_be32(r) : 0;
    read_skip(r, flags & SEQUENCE ? 4 : 0);
    read_skip(r, flags & ACKNOWLEDGEMENT ? 4 : 0);
    if (type == ERSPAN_1_OR_2 && !(flags & SEQUENCE)) {
        return tunnel_enter(walk, TUNNEL_ERSPAN, 0, LAYER_ETHERNET);
    }
    if (type == ERSPAN_1_OR_2 || type == ERSPAN_3) {
        return erspan(walk, type == ERSPAN_3);
    }
    return tunnel_enter(walk, TUNNEL_GRE, key,
                        r->rest.len ? layer_of_ethertype(type) : LAYER_OTHER);
}

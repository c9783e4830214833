/* From a captured frame to the innermost TCP segment, UDP datagram or ICMP message. */
#pragma once

#include "base/address.h"
#include "base/counters.h"
#include "base/limits.h"

/* Where and when a packet was captured. */
struct stamp {
    int64_t time;         /* microseconds since 1970 */
    uint64_t number : 44; /* counts from 1 in each file or interface, as Wireshark does */
    uint64_t source : 20; /* which file or interface */
};

/* Which way a packet passed the machine that captured it. */
enum direction { DIRECTION_UNKNOWN, DIRECTION_IN, DIRECTION_OUT, DIRECTION_LOOPED };

struct frame {
    struct slice bytes;
    size_t wire_len;
    int link_type; /* a LINKTYPE_ or DLT_ number */
    struct stamp stamp;
    bool is_lent;                      /* the bytes stay until their source says otherwise */
    uint8_t direction;                 /* enum direction, if the file gives one beside the bytes */
    const struct container *looped_in; /* live: whose own loopback it is from, or NULL */
};

enum transport { TRANSPORT_ICMP = 1, TRANSPORT_TCP = 6, TRANSPORT_UDP = 17, TRANSPORT_ICMPV6 = 58 };
enum icmp_type { ECHO_REPLY = 0, ECHO_REQUEST = 8, ECHO_REQUEST_V6 = 128, ECHO_REPLY_V6 = 129 };
enum tcp_flag { TCP_FLAG_FIN = 1, TCP_FLAG_SYN = 2, TCP_FLAG_RST = 4, TCP_FLAG_ACK = 16 };
enum tunnel {
    TUNNEL_NONE,
    TUNNEL_VXLAN,
    TUNNEL_GENEVE,
    TUNNEL_GRE,
    TUNNEL_ERSPAN,
    TUNNEL_IP,
    TUNNEL_TZSP
};
enum { DNS_PORT = 53, MOST_TUNNEL_PORTS = 8 };

struct port_list {
    bool is_set;                       /* else the usual ports apply */
    uint16_t ports[MOST_TUNNEL_PORTS]; /* 0 in an unused slot */
};

/* The UDP ports to which each kind of tunnel is sent. */
struct tunnel_ports {
    struct port_list vxlan, geneve, tzsp;
};

/* The innermost VLAN tag and the innermost tunnel. */
struct encapsulation {
    uint32_t tunnel_id;
    uint16_t vlan;
    uint8_t tunnel; /* enum tunnel */
};

struct packet {
    struct stamp stamp;
    struct slice payload;
    struct endpoint source, destination;
    struct encapsulation encapsulation;
    union {
        uint32_t seq;
        struct {
            uint8_t type, code;
        } icmp; /* whose ports are 0 */
    };
    uint32_t ack;
    uint32_t missing; /* payload bytes that a snap length cut off */
    uint16_t ip_id;   /* or the end of the IPv6 flow label; NAT changes neither */
    uint8_t transport, tcp_flags, hop_limit;
    uint8_t direction; /* enum direction; of the outermost packet */
    bool is_lent;      /* the payload lies in a lent frame */
};

static inline bool packet_is_on_dns_port(const struct packet *packet) {
    return packet->source.port == DNS_PORT || packet->destination.port == DNS_PORT;
}

static inline bool transport_is_icmp(uint8_t transport) {
    return transport == TRANSPORT_ICMP || transport == TRANSPORT_ICMPV6;
}

struct packet_decoder;

/* The decoder borrows `limits` and `counters`. */
struct packet_decoder *packet_decoder_new(const struct limits *limits, struct counters *counters,
                                          uint64_t seed);
void packet_decoder_set_ports(struct packet_decoder *decoder, const struct tunnel_ports *ports);
/* Counts the fragments that are still waiting as lost. */
void packet_decoder_free(struct packet_decoder *decoder);

/* True if the frame gives a packet; anything else is counted. `now` never runs backwards. The
 * payload points into the frame or the decoder, and unless it is lent, lasts until the next call.
 */
bool packet_decode(struct packet_decoder *decoder, const struct frame *frame, int64_t now,
                   struct packet *packet);

bool link_type_supported(int link_type);
/* As IANA has it, in lower case. */
const char *transport_name(uint8_t transport);
const char *tunnel_name(enum tunnel tunnel);

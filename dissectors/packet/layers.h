/* The walk through a frame's headers. Each step reads one header and names the next. */
#pragma once

#include "egret/packet.h"
#include "fragments.h"

enum layer {
    LAYER_ETHERNET,
    LAYER_VLAN,
    LAYER_VN_TAG,
    LAYER_FABRICPATH,
    LAYER_MPLS,
    LAYER_PPPOE,
    LAYER_PPP,
    LAYER_IP,
    LAYER_GRE,
    LAYER_VXLAN,
    LAYER_GENEVE,
    LAYER_TZSP,
    LAYER_TCP,
    LAYER_UDP,
    LAYER_ICMP,
    /* The ways in which a walk ends. */
    LAYER_DONE,
    LAYER_OTHER, /* well-formed, but nothing that egret reads */
    LAYER_INVALID,
    LAYER_ACCOUNTED, /* held as a fragment, or counted already */
};

struct packet_decoder {
    const struct limits *limits;
    struct counters *counters;
    struct fragment_table fragments;
    struct {
        uint16_t port;
        uint8_t layer;
    } udp_tunnels[3 * MOST_TUNNEL_PORTS];
    size_t udp_tunnel_count;
    struct packet wrapper; /* the latest datagram that was taken for a tunnel */
};

struct walk {
    struct packet_decoder *decoder;
    struct packet *packet;
    struct reader reader;
    size_t uncaptured; /* bytes of the current layer that follow the reader's on the wire */
    size_t tunnels;
    bool has_wrapper;
};

enum layer link_start(struct walk *walk, int link_type);
enum layer layer_of_ethertype(uint16_t type);
enum layer link_ethernet(struct walk *walk);
enum layer link_vlan(struct walk *walk);
enum layer link_vn_tag(struct walk *walk);
enum layer link_fabricpath(struct walk *walk);
enum layer link_mpls(struct walk *walk);
enum layer link_pppoe(struct walk *walk);
enum layer link_ppp(struct walk *walk);

enum layer ip_decode(struct walk *walk);

enum layer tunnel_enter(struct walk *walk, enum tunnel kind, uint32_t id, enum layer inner);
enum layer tunnel_gre(struct walk *walk);
enum layer tunnel_vxlan(struct walk *walk);
enum layer tunnel_geneve(struct walk *walk);
enum layer tunnel_tzsp(struct walk *walk);
/* The tunnel that a UDP datagram to this port holds, or LAYER_DONE. */
enum layer tunnel_of_udp_port(const struct packet_decoder *decoder, uint16_t port);

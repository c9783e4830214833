/* Checksums are left 0, as in a capture on a host that offloads them. */
#include "rebuilt_frame.h"

#include "capture_file.h"

enum { IPV4_HEADER = 20, TCP_HEADER = 20, SHORT_HEADER = 8 };

static void add_ip_header(struct buffer *out, const struct packet *packet, size_t len) {
    bool is_v4 = address_is_v4(&packet->source.address);
    size_t address_len = is_v4 ? 4 : sizeof(struct address);
    size_t stated = len + (is_v4 ? IPV4_HEADER : 0);
    add_big_endian(out, is_v4 ? 0x4500 : 0x60000000, is_v4 ? 2 : 4);
    add_big_endian(out, stated > UINT16_MAX ? 0 : stated, 2);
    if (is_v4) {
        add_big_endian(out, (uint32_t)packet->ip_id << 16, 4);
        add_big_endian(out, (uint32_t)packet->hop_limit << 24 | (uint32_t)packet->transport << 16,
                       4);
    } else {
        add_big_endian(out, (uint32_t)packet->transport << 8 | packet->hop_limit, 2);
    }
    buffer_add(
        out, slice_last(slice_make(&packet->source.address, sizeof(struct address)), address_len));
    buffer_add(out, slice_last(slice_make(&packet->destination.address, sizeof(struct address)),
                               address_len));
}

static void add_transport_header(struct buffer *out, const struct packet *packet) {
    if (transport_is_icmp(packet->transport)) {
        add_big_endian(out, (uint64_t)packet->icmp.type << 56 | (uint64_t)packet->icmp.code << 48,
                       8);
        return;
    }
    add_big_endian(out, packet->source.port, 2);
    add_big_endian(out, packet->destination.port, 2);
    if (packet->transport == TRANSPORT_UDP) {
        add_big_endian(out, (SHORT_HEADER + packet->payload.len) << 16, 4);
        return;
    }
    add_big_endian(out, packet->seq, 4);
    add_big_endian(out, packet->ack, 4);
    add_big_endian(out, TCP_HEADER / 4 << 12 | packet->tcp_flags, 2);
    add_big_endian(out, UINT16_MAX, 2); /* the window */
    add_big_endian(out, 0, 4);
}

bool frame_rebuild_if_needed(const struct frame *frame, const struct packet *packet,
                             struct buffer *out) {
    if ((uintptr_t)packet->payload.data - (uintptr_t)frame->bytes.data <= frame->bytes.len) {
        return false;
    }
    size_t header_len = packet->transport == TRANSPORT_TCP ? TCP_HEADER : SHORT_HEADER;
    add_ip_header(out, packet, header_len + packet->payload.len);
    add_transport_header(out, packet);
    buffer_add(out, packet->payload);
    return true;
}

#include "egret/dns.h"
#include "egret/packet.h"
#include "unit.h"

#define ADDRESSES "\0\0\x0a\0\0\1\x0a\0\0\2"
#define TCP "\x80\0\0\x50\0\0\0\7\0\0\0\0\x50\x18\0\0\0\0\0\0"

static struct counters counters;

static struct packet_decoder *fresh_decoder(void) {
    static struct limits limits;
    limits = limits_default();
    counters = (struct counters){0};
    return packet_decoder_new(&limits, &counters, 1);
}

static bool decode(struct packet_decoder *decoder, struct slice bytes, int link_type,
                   struct packet *packet) {
    return packet_decode(decoder, &(struct frame){bytes, bytes.len, link_type}, 1, packet);
}

TEST(a_frame_cut_anywhere_is_decoded_or_counted) {
    struct slice frame =
        SLICE("macmacmacmac\x81\0\0\5\x08\0\x45\0\0\x2c\0\0\0\0\x40\6" ADDRESSES TCP "data");
    struct packet_decoder *decoder = fresh_decoder();
    struct packet packet;
    for (size_t len = 0; len <= frame.len; len++) {
        uint64_t before = counters.packets_undecodable;
        if (decode(decoder, slice_first(frame, len), 1, &packet)) {
            assert_true(packet.payload.len + packet.missing == 4 && packet.seq == 7 &&
                        packet.encapsulation.vlan == 5);
        } else {
            assert_int_equal(counters.packets_undecodable, before + 1);
        }
    }
    assert_slice(packet.payload, "data");
    packet_decoder_free(decoder);
}

TEST(of_overlapping_fragments_the_first_wins) {
    struct packet_decoder *decoder = fresh_decoder();
    struct packet packet;
    assert_false(
        decode(decoder, SLICE("\x45\0\0\x18\0\1\0\3\x40\6" ADDRESSES "good"), 101, &packet));
    assert_false(
        decode(decoder, SLICE("\x45\0\0\x18\0\1\0\3\x40\6" ADDRESSES "evil"), 101, &packet));
    assert_true(
        decode(decoder, SLICE("\x45\0\0\x2c\0\1\x20\0\x40\6" ADDRESSES TCP "all "), 101, &packet));
    assert_slice(packet.payload, "all good");
    assert_int_equal(counters.fragment_conflicts, 1);
    packet_decoder_free(decoder);
}

TEST(dns_names_follow_pointers_but_not_in_circles) {
    struct dns_message message;
    assert_true(dns_parse(
        SLICE(
            "\0\1\x81\x80\0\1\0\1\0\0\0\0\1x\2yz\0\0\1\0\1\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x0a\0\0\1"),
        &message));
    assert_slice(dns_name(&message.questions[0]), "x.yz");
    assert_true(message.is_response && message.address_count == 1 &&
                message.addresses[0].bytes[12] == 10);
    assert_false(dns_parse(SLICE("\0\1\0\0\0\1\0\0\0\0\0\0\xc0\x0c\0\1\0\1"), &message));
}

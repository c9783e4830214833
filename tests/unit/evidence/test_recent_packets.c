#include "evidence/capture_file.h"
#include "evidence/recent_packets.h"
#include "system/os.h"
#include "unit.h"

#include <stdio.h>
#include <unistd.h>

static uint64_t next_random(uint64_t *seed) {
    return *seed = hash_words(*seed, 0x2654, 19) + 1;
}

static void add_random_packet(struct recent_packets *recent, uint64_t *seed, struct stamp stamp) {
    static const uint8_t bytes[9000];
    static const uint8_t flags[] = {TCP_FLAG_ACK, TCP_FLAG_ACK, TCP_FLAG_ACK, TCP_FLAG_ACK,
                                    TCP_FLAG_ACK, TCP_FLAG_SYN, TCP_FLAG_FIN, TCP_FLAG_RST};
    uint64_t r = next_random(seed);
    struct frame frame = {slice_make(bytes, 60 + (r >> 40) % 8000), .stamp = stamp};
    struct routed_packet routed = {
        {stamp, slice_from(frame.bytes, r >> 8 & 1 ? 60 : frame.bytes.len),
         .source = {IPV4(10, 20, 0, 1), (uint16_t)(40000 + (r >> 12) % 30)},
         .destination = {IPV4(10, 0, 0, 1), (uint16_t)(52 + (r >> 20) % 3)}, .seq = (uint32_t)r % 2,
         .transport = r >> 24 & 7 ? TRANSPORT_TCP : TRANSPORT_UDP, .tcp_flags = flags[r >> 28 & 7]},
        stamp.time};
    routed.parties.source.id.bytes[0] = routed.packet.source.port % 4;
    recent_packets_add(recent, &frame, &routed, &(struct policy){0});
}

TEST(memory_stays_within_its_cap_and_is_all_given_back) {
    struct counters counters = {0};
    struct recent_packets *recent = allocate(sizeof *recent);
    struct trail *held[16] = {0};
    uint64_t seed = 1;
    *recent = (struct recent_packets){256 * KIB, 64 * KIB, 60 * SECOND, true, 7, &counters};
    for (unsigned n = 1; n < 50000; n++) {
        struct stamp stamp = {n * SECOND, n & 0xffff};
        struct trail **slot = &held[next_random(&seed) % COUNT_OF(held)];
        add_random_packet(recent, &seed, stamp);
        assert_in_range(recent->bytes, recent->held_bytes, recent->cap);
        if (n % 20 == 0 && *slot) {
            trail_release(recent, *slot);
        }
        if (n % 20 == 0 && (*slot = trail_at(recent, stamp))) {
            trail_hold(recent, *slot);
        }
    }
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        if (held[i]) {
            trail_release(recent, held[i]);
        }
    }
    assert_true(counters.limit_evidence_memory > 0 && recent->held_bytes == 0);
    recent_packets_free(recent);
    assert_int_equal(recent->bytes, 0);
    free(recent);
}

TEST(a_file_reads_back_and_a_cut_one_does_not) {
    struct capture_file file = {0};
    struct captured packet = {5, 99, SLICE("frame"), 60, 276, DIRECTION_OUT, true};
    struct buffer bytes = {0};
    FILE *scratch = tmpfile();
    facts_add(&file.facts, "agent", "10.0.0.1");
    buffer_add_text(&file.keylog, "a line\n");
    buffer_add(&file.packets, slice_make(&packet, sizeof packet));
    assert_true(capture_file_write(&file, fileno(scratch)));
    lseek(fileno(scratch), 0, SEEK_SET);
    assert_true(read_all(fileno(scratch), MIB, &bytes));
    for (size_t len = 0; len <= bytes.len; len++) {
        size_t count;
        capture_file_free(&file);
        bool is_parsed = capture_file_parse(slice_make(bytes.data, len), &file);
        captured_packets(&file, &count);
        assert_int_equal(is_parsed && count, len == bytes.len);
    }
    const struct captured *read = (const void *)file.packets.data;
    assert_true(slice_is(read->bytes, "frame") && read->number == 5 && read->time == 99);
    assert_true(read->link_type == 276 && read->direction == DIRECTION_OUT && read->is_rebuilt);
    assert_true(slice_is(buffer_slice(&file.keylog), "a line\n") &&
                facts_have(&file.facts, "agent"));
    capture_file_free(&file);
    buffer_free(&bytes);
    fclose(scratch);
}

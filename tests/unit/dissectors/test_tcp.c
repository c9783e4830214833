#include "egret/tcp.h"
#include "unit.h"

struct rig {
    struct tcp_stream stream;
    struct tcp_env env;
    struct limits limits;
    struct counters counters;
    struct buffer seen;
};

static const uint32_t first_seq[2] = {UINT32_MAX - 9, 5000};

static void on_data(void *rig, int direction, struct slice bytes, const struct position *at) {
    assert_true(direction < 2 && at->offset >= 0);
    buffer_add(&((struct rig *)rig)->seen, bytes);
}

static void on_gap(void *rig, int direction, size_t len) {
    buffer_printf(&((struct rig *)rig)->seen, "<gap %d:%zu>", direction, len);
}

static void on_stray(void *rig, int direction, struct slice bytes, const struct position *at) {
    buffer_printf(&((struct rig *)rig)->seen, "<stray %d@%d %.*s>", direction, (int)at->offset,
                  (int)bytes.len, bytes.data);
}

static void send_bytes(struct rig *rig, int direction, size_t offset, size_t acked,
                       struct slice bytes) {
    struct packet packet = {.payload = bytes,
                            .seq = first_seq[direction] + (uint32_t)offset,
                            .ack = first_seq[!direction] + (uint32_t)acked,
                            .tcp_flags = TCP_FLAG_ACK};
    tcp_segment(&rig->stream, &rig->env, direction, &packet);
}

static void open_rig(struct rig *rig) {
    static const struct tcp_events events = {on_data, on_gap, on_stray};
    *rig = (struct rig){.env = {&events, rig, &rig->limits, &rig->counters},
                        .limits = limits_default()};
    tcp_segment(&rig->stream, &rig->env, 1,
                &(struct packet){.seq = first_seq[1] - 1,
                                 .ack = first_seq[0],
                                 .tcp_flags = TCP_FLAG_SYN | TCP_FLAG_ACK});
}

static void expect(struct rig *rig, const char *seen) {
    tcp_finish(&rig->stream, &rig->env);
    assert_string_equal(buffer_string(&rig->seen), seen);
    buffer_free(&rig->seen);
}

TEST(any_order_of_overlapping_segments_gives_the_stream_across_a_wrap) {
    const char *text = "the quick brown fox jumps over the lazy dog";
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        struct rig rig;
        open_rig(&rig);
        while (rig.seen.len < strlen(text)) {
            size_t start = random_below(&seed, strlen(text));
            send_bytes(&rig, 0, start, 0,
                       slice_range(slice_of(text), start, start + 1 + random_below(&seed, 9)));
        }
        expect(&rig, text);
    }
}

TEST(a_reply_does_not_overtake_its_request) {
    struct rig rig;
    open_rig(&rig);
    send_bytes(&rig, 1, 0, 4, SLICE("pong"));
    send_bytes(&rig, 0, 0, 0, SLICE("ping"));
    expect(&rig, "pingpong");
}

TEST(an_acknowledged_hole_is_skipped_and_what_comes_late_is_still_shown) {
    struct rig rig;
    open_rig(&rig);
    send_bytes(&rig, 0, 3, 0, SLICE("def"));
    send_bytes(&rig, 1, 0, 6, NO_BYTES);
    assert_true(tcp_lose_patience(&rig.stream, &rig.env));
    rig.env.now += TCP_PATIENCE;
    assert_false(tcp_lose_patience(&rig.stream, &rig.env));
    send_bytes(&rig, 0, 0, 0, SLICE("abc"));
    expect(&rig, "<gap 0:3>def<stray 0@0 abc>");
}

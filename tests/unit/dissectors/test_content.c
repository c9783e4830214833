#include "egret/content.h"
#include "unit.h"

static void count_content(void *total, struct slice bytes) {
    *(size_t *)total += bytes.len;
}

TEST(a_bomb_stops_at_the_ratio) {
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct content content;
    size_t total = 0;
    content_init(&content, (struct codings){1, {CODING_ZSTD}}, MIB,
                 (struct content_env){&limits, &counters});
    content_feed(&content, SLICE("\x28\xb5\x2f\xfd\0\x58\2\0\x10x\2\0\x10x\2\0\x10x"),
                 count_content, &total);
    content_free(&content);
    assert_in_range(total, 64 * KIB, 128 * KIB);
    assert_int_equal(counters.limit_decompression, 1);
}

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

#define GZIP_OF_A "\x1f\x8b\x08\0\0\0\0\0\2\3\x4b\4\0\x43\xbe\xb7\xe8\1\0\0\0"

/* The first member comes cut at every place, and whole. */
static void assert_sequel_to_gzip(struct slice sequel, const char *expected, size_t undecodable) {
    const struct slice member = SLICE(GZIP_OF_A);
    for (size_t cut = 0; cut < member.len; cut++) {
        struct limits limits = limits_default();
        struct counters counters = {0};
        struct content content;
        struct buffer text = {0};
        content_init(&content, (struct codings){1, {CODING_ZLIB}}, MIB,
                     (struct content_env){&limits, &counters});
        content_feed(&content, slice_first(member, cut), gather, &text);
        content_feed(&content, slice_from(member, cut), gather, &text);
        content_feed(&content, sequel, gather, &text);
        content_free(&content);
        assert_slice(buffer_slice(&text), expected);
        assert_int_equal(counters.bodies_undecodable, undecodable);
        buffer_free(&text);
    }
}

TEST(what_follows_a_gzip_member_is_another_or_is_passed_on) {
    assert_sequel_to_gzip(SLICE(GZIP_OF_A), "aa", 0);
    assert_sequel_to_gzip(SLICE(GZIP_OF_A GZIP_OF_A), "aaa", 0);
    assert_sequel_to_gzip(SLICE("secret words"), "asecret words", 1); /* bare deflate starts so */
}

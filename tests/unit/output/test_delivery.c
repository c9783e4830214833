#include <jansson.h>

#include "output/redis/node_list.h"
#include "output/syslog/syslog_message.h"
#include "unit.h"

TEST(a_syslog_message_fits_any_limit_and_is_json_unless_it_says_truncated) {
    struct syslog_header header = {16, LEVEL_CRITICAL, 0, "east"};
    struct buffer json = {0};
    struct buffer out = {0};
    size_t shortened = 0;
    for (size_t member = 0; member < 6; member++) {
        buffer_printf(&json, "%c\"key%zu\":\"", member ? ',' : '{', member);
        for (size_t i = 0; i < 5 + 3 * member; i++) {
            buffer_add_text(&json, "a\\\"\\\\\\u000a\xc3\xa9\xf0\x9f\x90\xa6");
        }
        buffer_add_byte(&json, '"');
    }
    buffer_add_byte(&json, '}');
    for (size_t limit = 480; limit < json.len + 100; limit++) {
        out.len = 0;
        bool is_cut = syslog_message(&out, &header, buffer_slice(&json), limit);
        struct slice text = buffer_slice(&out);
        struct slice head = slice_take(&text, slice_find_byte(text, '{'));
        bool is_truncated = slice_contains(head, "truncated");
        json_t *parsed = is_truncated ? json_stringn((const char *)text.data, text.len)
                                      : json_loadb((const char *)text.data, text.len, 0, NULL);
        assert_true(out.len <= limit &&
                    slice_starts(head, "<130>1 1970-01-01T00:00:00.000000Z east egret - "));
        assert_true(parsed && (is_truncated || json_object_size(parsed) == 6));
        assert_int_equal(is_cut, !slice_equal(text, buffer_slice(&json)));
        shortened += is_cut && !is_truncated;
        json_decref(parsed);
    }
    assert_true(shortened > 500);
    buffer_free(&json);
    buffer_free(&out);
}

TEST(a_node_is_taken_only_with_a_usable_host_and_port) {
    struct server_address teller = {"teller.example", 1};
    struct server_address node;
    char text[SERVER_TEXT_SIZE];
    assert_true(node_address(SLICE("::1"), 7, &teller, &node));
    assert_string_equal(server_address_format(&node, text), "[::1]:7");
    assert_true(node_address(NO_BYTES, 7, &teller, &node));
    assert_string_equal(server_address_format(&node, text), "teller.example:7");
    assert_false(node_address(SLICE("?"), 7, &teller, &node));
    assert_false(node_address(SLICE("a"), 0, &teller, &node)); /* would mean a Unix socket */
    assert_false(node_address(SLICE("a"), 65543, &teller, &node));
}

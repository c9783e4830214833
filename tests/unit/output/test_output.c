#include "output/delivery/spool_format.h"
#include "output/json.h"
#include "output/redis/redis_url.h"
#include "output/render.h"
#include "unit.h"

TEST(json_repairs_utf8_and_leaves_out_what_is_empty) {
    struct buffer out = {0};
    struct json json = {.out = &out};
    json_object(&json, NULL);
    json_object(&json, "empty");
    json_text(&json, "nothing", "");
    json_close(&json);
    json_slice(&json, "s", SLICE("é\"\n\xed\xa0\x80\xc3"));
    json_number(&json, "n", UINT64_MAX);
    json_close(&json);
    assert_string_equal(
        buffer_string(&out),
        "{\"s\":\"é\\\"\\u000a\\ufffd\\ufffd\\ufffd\\ufffd\",\"n\":18446744073709551615}");
    buffer_free(&out);
}

TEST(community_ids_are_the_published_ones) {
    static const char *const cases[][3] = {
        {"128.232.110.120:34855", "66.35.250.204:80", "1:LQU9qZlK+B5F3KDmev6m5PMibrg="},
        {"192.168.1.52:54585", "8.8.8.8:53", "1:d/FP5EW3wiY1vCndhwleRRKHowQ="},
        {"[2001:470:e5bf:dead:4957:2174:e82c:4887]:63943", "[2607:f8b0:400c:c03::1a]:25",
         "1:/qFaeAR+gFe1KYjMzVDsMv+wgU4="}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct ends ends = {.transport = i == 1 ? TRANSPORT_UDP : TRANSPORT_TCP};
        char id[COMMUNITY_ID_SIZE];
        assert_true(endpoint_parse(slice_of(cases[i][0]), &ends.source) &&
                    endpoint_parse(slice_of(cases[i][1]), &ends.destination));
        community_id(&ends, id);
        assert_string_equal(id, cases[i][2]);
    }
}

TEST(damage_to_any_byte_of_a_spool_record_spares_the_next) {
    struct buffer file = {0};
    spool_write_record(&file, 1, SLICE("one"));
    size_t first_len = file.len;
    spool_write_record(&file, 2, SLICE("two"));
    for (size_t at = 0; at < first_len; at++) {
        struct slice rest = buffer_slice(&file);
        struct slice finding;
        uint64_t number;
        size_t skipped = 0;
        file.data[at] ^= 4;
        assert_true(spool_read_record(&rest, &number, &finding, &skipped) && number == 2 &&
                    skipped == first_len);
        file.data[at] ^= 4;
    }
    buffer_free(&file);
}

TEST(a_redis_url_is_shown_without_its_credentials) {
    struct redis_url url;
    struct problem problem;
    assert_true(redis_url_parse("redis://me:p%40/s@s@[::1]:7/2", REDIS_PORT, &url, &problem));
    assert_string_equal(url.password, "p@/s@s");
    assert_string_equal(url.shown, "redis://[::1]:7");
    assert_int_equal(url.database, 2);
    redis_url_free(&url);
}

#include "transcript.h"
#include "unit.h"

/* The same events must come whatever the size of the segments. */
static void expect(struct slice asked, struct slice answer, const char *events) {
    for (size_t size = 1; size <= size_max(asked.len, answer.len); size++) {
        struct transcript t;
        struct slice sides[] = {asked, answer};
        transcript_open(&t);
        for (enum side side = CLIENT; side <= SERVER; side++) {
            while (sides[side].len) {
                transcript_send(&t, side, slice_take(&sides[side], size));
            }
        }
        assert_true(transcript_finish(&t));
        assert_string_equal(buffer_string(&t.text), events);
        buffer_free(&t.text);
    }
}

TEST(replies_without_bodies_keep_their_places) {
    expect(
        SLICE("HEAD /1 HTTP/1.1\r\n\r\nGET /2 HTTP/1.1\r\n\r\nGET /3 HTTP/1.1\r\n\r\nGET /4 "
              "HTTP/1.1\r\n\r\n"),
        SLICE("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nHTTP/1.1 100 Go\r\n\r\nHTTP/1.1 204 "
              "No\r\n\r\n"
              "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\nHTTP/1.0 200 OK\r\n\r\nuntil close"),
        "[HEAD /1];[GET /2];[GET /3];[GET /4];[200];[204];[304];[200]until close;");
}

TEST(malformed_requests_are_read) {
    expect(SLICE("\r\nbrew /a b HTTP/1.1\nContent-Length : 2\nContent-Length: 1\n\nhiGET /c "
                 "HTTP/1.1\r\n\r\n"),
           NO_BYTES, "[brew /a b]hi;[GET /c];");
    expect(SLICE("POST / HTTP/1.1\r\nContent-Length: 3\r\nTransfer-Encoding: "
                 "chunked\r\n\r\n2;x\r\nab\r\n1\nc\n0\r\nT: v\r\n\r\n"),
           NO_BYTES, "[POST /]xabcT: v;");
    expect(SLICE("GET /never-ends HTTP/1.1\r\nHo"), NO_BYTES, "[GET /never-ends];");
}

TEST(what_is_no_http_comes_out_whole) {
    expect(SLICE("SET key value\r\n\1\2\3 and more"), NO_BYTES, "SET key value\r\n\1\2\3 and more");
}

TEST(a_hello_across_two_records_gives_its_name) {
    expect(SLICE("\x16\3\1\0\6\1\0\0\x37\3\3\x16\3\1\0\x35random-random-random-random-"
                 "rand\0\0\2\x13\1\1\0\0\x0c\0\0\0\x08\0\6\0\0\3x.y"),
           NO_BYTES, "<tls x.y>");
}

TEST(http_inside_socks) {
    expect(SLICE("\5\1\0\5\1\0\3\3x.y\0\x50GET /in HTTP/1.1\r\n\r\n"),
           SLICE("\5\0\5\0\0\1\0\0\0\0\0\0HTTP/1.1 204 No\r\n\r\n"),
           "<tunnel x.y 80>[GET /in];[204];");
}

TEST(http2_with_padding) {
    expect(
        SLICE("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\2\1\4\0\0\0\1\x83\x84\0\0\3\0\x09\0\0\0\1\0hi"),
        SLICE("\0\0\1\1\5\0\0\0\1\x88"), "[POST /]hi;[200];");
}

TEST(after_a_gap_in_a_counted_body_the_next_message_is_in_place) {
    struct transcript t;
    transcript_open(&t);
    transcript_send(&t, CLIENT, SLICE("PUT /1 HTTP/1.1\r\nContent-Length: 6\r\n\r\nab"));
    session_gap(&t.session, CLIENT, 3);
    transcript_send(&t, CLIENT, SLICE("fGET /2 HTTP/1.1\r\n\r\n"));
    assert_true(transcript_finish(&t));
    assert_string_equal(buffer_string(&t.text), "[PUT /1]ab<gap>f;[GET /2];");
    buffer_free(&t.text);
}

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

TEST(http2_pseudo_headers_count_only_from_their_own_side) {
    expect(SLICE(PREFACE "\0\0\3\1\5\0\0\0\1\x82\x84\x88"),
           SLICE("\0\0\x0c\1\5\0\0\0\1\x88\x84\2\7CONNECT\x8d"), "[GET /];[200];");
}

TEST(http2_second_heads_and_late_data_open_nothing) {
    expect(SLICE(PREFACE "\0\0\2\1\4\0\0\0\1\x82\x84"),
           SLICE("\0\0\1\1\4\0\0\0\1\x88\0\0\2\1\5\0\0\0\1\x8d\x84\0\0\2\0\0\0\0\0\1hi"),
           "[GET /][200];;");
}

TEST(a_continuation_of_nothing_is_no_reply) {
    expect(SLICE(PREFACE "\0\0\2\1\5\0\0\0\1\x82\x84"),
           SLICE("\0\0\1\1\5\0\0\0\1\x88\0\0\1\x09\4\0\0\0\1\x8d"), "[GET /];[200];");
}

TEST(only_a_tunnel_that_was_asked_for_is_refused) {
    expect(SLICE("\5\1\0"), SLICE("\5\0\5\2\0\1\0\0\0\0\0\0"), "");
    expect(SLICE("\5\1\0\5\1\0\3\3x.y\0\x50"), SLICE("\5\0\5\2\0\1\0\0\0\0\0\0"),
           "<tunnel x.y 80><refused>");
}

TEST(the_side_tells_a_dns_query_from_an_answer) {
    struct slice answer = SLICE("\0\x13\0\1\x80\0\0\1\0\0\0\0\0\0\1x\0\0\1\0\1");
    struct transcript t;
    transcript_open(&t);
    t.session.on_dns_port = true;
    transcript_send(&t, CLIENT, answer);
    transcript_send(&t, SERVER, answer);
    transcript_send(&t, SERVER, SLICE("\0\x13\0\1\0\0\0\1\0\0\0\0\0\0\1y\0\0\1\0\1"));
    assert_true(transcript_finish(&t));
    assert_true(
        slice_equal(buffer_slice(&t.text),
                    SLICE("<query x><answer x>\0\x13\0\1\0\0\0\1\0\0\0\0\0\0\1y\0\0\1\0\1")));
    buffer_free(&t.text);
}

#include "base/json.h"
#include "unit.h"

/* Brackets as they are, names with a colon, strings in angle brackets, and words bare. */
static void show_tokens(struct json_reader *reader, struct buffer *out) {
    for (struct json_token token; json_next(reader, &token);) {
        buffer_add_text(out, token.kind == JSON_STRING ? "<" : "");
        buffer_add(out, token.text);
        buffer_add_text(out, token.kind == JSON_STRING ? "> "
                             : token.kind == JSON_NAME ? ": "
                                                       : " ");
    }
}

static void assert_tokens(const char *text, bool enters_strings, const char *expected) {
    struct json_reader reader = json_reader_of(slice_of(text));
    struct buffer out = {0};
    reader.enters_strings = enters_strings;
    show_tokens(&reader, &out);
    assert_slice(slice_trim(buffer_slice(&out)), expected);
    buffer_free(&out);
}

TEST(json_and_what_is_near_it_is_tokenized) {
    assert_tokens("{\"a\": [1, \"b\\\"c\"], \"d\": null}", false, "{ a: [ 1 <b\\\"c> ] d: null }");
    assert_tokens("{'a': 'b', 'c': True}", false, "{ a: <b> c: True }");
    assert_tokens("it's here: {\"a\":\"b\"} isn't it", false, "it's here { a: <b> } isn't it");
    assert_tokens("{\"a\": \"cut sh", false, "{ a: <cut sh>");
}

TEST(json_in_a_string_is_entered_on_request) {
    const char *text = "{\"a\": \"{\\\"b\\\": \\\"c\\\"}\", \"d\": \"e\"}";
    assert_tokens(text, false, "{ a: <{\\\"b\\\": \\\"c\\\"}> d: <e> }");
    assert_tokens(text, true, "{ a: { b: <c> } d: <e> }");
}

static void add_strings(struct json_reader *reader, struct slice piece, struct buffer *out) {
    reader->rest = piece;
    for (struct json_token token; json_next(reader, &token);) {
        if (token.kind == JSON_STRING || token.kind == JSON_NAME) {
            buffer_add(out, token.text);
            buffer_add_text(out, token.is_cut ? "" : "|");
        }
    }
}

TEST(strings_are_the_same_wherever_the_text_is_cut) {
    struct slice text = SLICE("{\"a\": \"x \\\"y\\\" \\\\\", \"b\": [\"c\", {\"d\": \"\"}, 12]}");
    for (size_t cut = 0; cut <= text.len; cut++) {
        struct json_reader reader = json_reader_of(NO_BYTES);
        struct buffer out = {0};
        add_strings(&reader, slice_first(text, cut), &out);
        add_strings(&reader, slice_from(text, cut), &out);
        assert_slice(buffer_slice(&out), "a|x \\\"y\\\" \\\\|b|c|d||");
        assert_int_equal(reader.depth, 0);
        buffer_free(&out);
    }
}

TEST(the_last_member_is_found_wherever_a_gap_ends) {
    struct slice text =
        SLICE("{\"a\": \"one, two\", \"b\": [\"x\", 2], \"c\": 3, \"key\": \"value\"}");
    for (size_t gap_end = 0; gap_end <= slice_find(text, SLICE("\"c\"")); gap_end++) {
        struct json_reader reader = json_reader_of(SLICE("{\"z\": \"open"));
        struct buffer out = {0};
        show_tokens(&reader, &out);
        json_gap(&reader);
        reader.rest = slice_from(text, gap_end);
        show_tokens(&reader, &out);
        assert_true(slice_contains(buffer_slice(&out), "key: <value>"));
        buffer_free(&out);
    }
}

TEST(escapes_are_undone) {
    struct buffer out = {0};
    json_unescape(SLICE("a\\n\\u00e9\\ud83d\\ude42\\/\\x41\\'"), &out);
    assert_slice(buffer_slice(&out), "a\n\xc3\xa9\xf0\x9f\x99\x82/A'");
    buffer_free(&out);
}

TEST(a_strings_end_is_found_after_any_row_of_backslashes) {
    for (uint64_t round = 0, seed = 1; round < 20000; round++) {
        uint8_t bytes[300];
        size_t len = random_below(&seed, sizeof bytes);
        for (size_t i = 0; i < len; i++) {
            bytes[i] = random_below(&seed, 40) ? "\\\\a"[random_below(&seed, 3)] : '"';
        }
        size_t end = round % 2;
        while (end < len && bytes[end] != '"') {
            end += bytes[end] == '\\' ? 2 : 1;
        }
        assert_int_equal(json_string_end(slice_make(bytes, len), round % 2), size_min(end, len));
    }
}

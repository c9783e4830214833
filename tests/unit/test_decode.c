#include "egret/content.h"
#include "scan/decode/peel.h"
#include "unit.h"

static bool next_run_by_definition(struct slice text, size_t least, struct span *run) {
    for (size_t start = run->end, end = start; start < text.len; start = ++end) {
        while (byteset_has(&text_bytes, slice_at(text, end))) {
            end++;
        }
        if (end - start >= least) {
            *run = (struct span){start, end};
            return true;
        }
    }
    return false;
}

TEST(vector_and_portable_searches_find_the_same_runs) {
    for (uint64_t round = 0, seed = 1; round < 5000; round++) {
        size_t len = random_below(&seed, 400);
        size_t rarity = 2 + random_below(&seed, 80);
        size_t least = 1 + random_below(&seed, 64);
        uint8_t *bytes = allocate(len);
        struct span runs[3] = {{0}};
        for (size_t i = 0; i < len; i++) {
            bytes[i] = (uint8_t)(random_below(&seed, rarity) ? 'a' : random_below(&seed, 256));
        }
        for (bool found = true; found;) {
            found = next_run_by_definition(slice_make(bytes, len), least, &runs[0]);
            assert_int_equal(byteset_next_run(&text_bytes, slice_make(bytes, len), least, &runs[1]),
                             found);
            assert_int_equal(
                byteset_next_run_portable(&text_bytes, slice_make(bytes, len), least, &runs[2]),
                found);
            assert_memory_equal(runs, runs + 1, 2 * sizeof *runs);
        }
        free(bytes);
    }
}

TEST(a_set_learns_exactly_the_bytes_of_a_text_and_finds_it_as_one_run) {
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        uint8_t bytes[300];
        struct slice text = slice_make(bytes, 1 + random_below(&seed, sizeof bytes));
        struct byteset set = {0};
        struct span run = {0};
        size_t first = random_below(&seed, 256);
        for (size_t i = 0; i < text.len; i++) {
            bytes[i] = (uint8_t)(first + random_below(&seed, 1 + round % 256));
        }
        byteset_add_all(&set, text);
        for (int byte = 0; byte < 256; byte++) {
            assert_int_equal(byteset_has(&set, byte), slice_find_byte(text, byte) < text.len);
        }
        assert_true(byteset_next_run(&set, text, 1, &run) && run.start == 0 && run.end == text.len);
    }
}

static void note_if_wanted(void *names, const struct layer *layer) {
    for (size_t i = 0;
         slice_contains(layer->bytes, "the hidden words \xc3\xa9") && i < layer->encodings.count;
         i++) {
        buffer_printf(names, "%s ", encoding_name(layer->encodings.list[i]));
    }
}

static void ignore_text(__attribute__((unused)) void *context,
                        __attribute__((unused)) const struct layer *layer,
                        __attribute__((unused)) struct slice text) {
}

TEST(each_encoding_is_undone_at_any_alignment) {
    static const char *const cases[][2] = {{"f7468652068696464656e20776f72647320c3a9", "hex "},
                                           {"xydGhlIGhpZGRlbiB3b3JkcyDDqQ", "base64 "},
                                           {"abcorugkidinfsgizloeb3w64teomqmhki", "base32 "},
                                           {"the+hidden+words+é", "form "},
                                           {"the hidden words %C3%A9", "percent "},
                                           {"the hidden words \\u00e9", "json "},
                                           {"dGhlIGhpZGRl\\nbiB3b3JkcyDDqQ", "json base64 "}};
    struct peeler peeler = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer names = {0};
        peel(&peeler, slice_of(cases[i][0]), (struct peel_bounds){SHORTEST_PROOF, MIB},
             (struct peel_visitor){note_if_wanted, ignore_text, &names});
        assert_string_equal(buffer_string(&names), cases[i][1]);
        buffer_free(&names);
    }
    peeler_free(&peeler);
}

struct wanted {
    struct slice bytes;
    bool is_found;
};

static void note_if_found(void *context, const struct layer *layer) {
    struct wanted *wanted = context;
    wanted->is_found |= slice_equal(layer->bytes, wanted->bytes);
}

/* Bit by bit, with a line break after every `width` digits. */
static void encode(struct slice bytes, const char *digits, size_t width, struct buffer *out) {
    size_t bits = (size_t)__builtin_ctzll(strlen(digits));
    for (size_t first = 0; first < bytes.len * 8; first += bits) {
        size_t value = 0;
        for (size_t bit = first; bit < first + bits; bit++) {
            value = value * 2 + (bit / 8 < bytes.len && bytes.data[bit / 8] >> (7 - bit % 8) & 1);
        }
        buffer_add_byte(out, digits[value]);
        buffer_add_text(out, (first / bits + 1) % width ? "" : "\n");
    }
}

/* Short lines take the portable steps, and long ones the vector steps too. */
TEST(digits_give_the_same_bytes_in_lines_of_any_width) {
    static const char *const alphabets[] = {
        "0123456789abcdef",
        "0123456789ABCDEF",
        "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
        "abcdefghijklmnopqrstuvwxyz234567",
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"};
    struct peeler peeler = {0};
    for (uint64_t round = 0, seed = 1; round < 1200; round++) {
        uint8_t bytes[400];
        struct wanted wanted = {
            slice_make(bytes, SHORTEST_PROOF + random_below(&seed, sizeof bytes - SHORTEST_PROOF))};
        struct buffer text = {0};
        for (size_t i = 0; i < wanted.bytes.len; i++) {
            bytes[i] = (uint8_t)random_below(&seed, 256);
        }
        encode(wanted.bytes, alphabets[round % COUNT_OF(alphabets)], 1 + random_below(&seed, 200),
               &text);
        peel(&peeler, buffer_slice(&text), (struct peel_bounds){SHORTEST_PROOF, 0},
             (struct peel_visitor){note_if_found, ignore_text, &wanted});
        assert_true(wanted.is_found);
        buffer_free(&text);
    }
    peeler_free(&peeler);
}

static void count_bytes(void *total, const struct layer *layer) {
    *(size_t *)total += layer->bytes.len;
}

TEST(work_is_linear_in_text_that_decodes_in_every_way) {
    static const char *const units[] = {
        "3", "%2525+\\\\\\\\MzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMzMz", "\x78\x9c",
        "Vm0wd2Qy"};
    struct peeler peeler = {0};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        struct buffer text = {0};
        size_t total = 0;
        while (text.len < 100000) {
            buffer_add_text(&text, units[i]);
        }
        peel(&peeler, buffer_slice(&text), (struct peel_bounds){SHORTEST_PROOF, 0},
             (struct peel_visitor){count_bytes, ignore_text, &total});
        assert_in_range(total, text.len, 129 * text.len);
        buffer_free(&text);
    }
    peeler_free(&peeler);
}

static void count_content(void *total, struct slice bytes) {
    *(size_t *)total += bytes.len;
}

TEST(a_bomb_stops_at_the_ratio) {
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct content content;
    size_t total = 0;
    content_init(&content, (struct codings){1, {CODING_ZSTD}}, &limits, &counters, NULL);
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
        content_init(&content, (struct codings){1, {CODING_ZLIB}}, &limits, &counters, NULL);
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

SUITE(test_decode, CASE(what_follows_a_gzip_member_is_another_or_is_passed_on),
      CASE(vector_and_portable_searches_find_the_same_runs),
      CASE(a_set_learns_exactly_the_bytes_of_a_text_and_finds_it_as_one_run),
      CASE(digits_give_the_same_bytes_in_lines_of_any_width),
      CASE(each_encoding_is_undone_at_any_alignment),
      CASE(work_is_linear_in_text_that_decodes_in_every_way), CASE(a_bomb_stops_at_the_ratio))

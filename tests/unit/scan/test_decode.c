#include "scan/decode/peel.h"
#include "unit.h"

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
        peel(&peeler, buffer_slice(&text), (struct peel_bounds){SHORTEST_PROOF, MIB},
             (struct peel_visitor){note_if_found, ignore_text, &wanted});
        assert_true(wanted.is_found);
        buffer_free(&text);
    }
    peeler_free(&peeler);
}

static void count_bytes(void *total, const struct layer *layer) {
    *(size_t *)total += layer->bytes.len;
}

TEST(text_that_decodes_in_every_way_stops_at_the_allowance) {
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
        struct allowance allowance = {20 * text.len};
        peel(&peeler, buffer_slice(&text), (struct peel_bounds){SHORTEST_PROOF, MIB, &allowance},
             (struct peel_visitor){count_bytes, ignore_text, &total});
        assert_in_range(total, text.len, 10 * text.len);
        buffer_free(&text);
    }
    peeler_free(&peeler);
}

TEST(json_is_unescaped_wherever_the_escapes_fall) {
    static const char *const pieces[][2] = {
        {"\\\\", "\\"},
        {"n", "n"},
        {"\\n", "\n"},
        {"\\\"", "\""},
        {"\"", "\""},
        {"\\u00e9", "\xc3\xa9"},
        {"\\uq", "\\uq"},
        {"\\x41", "A"},
        {"\\q", "\\q"},
        {"\\\xee", "\\\xee"},
        {"\xc3\xa9", "\xc3\xa9"},
        {"some plain words between them", "some plain words between them"},
    };
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        struct buffer text = {0};
        struct buffer meant = {0};
        struct buffer output = {0};
        for (size_t n = 1 + random_below(&seed, 120); n > 0; n--) {
            size_t piece = random_below(&seed, 3 + round % (COUNT_OF(pieces) - 2));
            buffer_add_text(&text, pieces[piece][0]);
            buffer_add_text(&meant, pieces[piece][1]);
        }
        if (random_below(&seed, 2)) { /* cut within an escape */
            buffer_add_text(&text, "\\");
            buffer_add_text(&meant, "\\");
        }
        json_unescape(buffer_slice(&text), &output);
        assert_true(slice_equal(buffer_slice(&output), buffer_slice(&meant)));
        buffer_free(&text);
        buffer_free(&meant);
        buffer_free(&output);
    }
}

static void count_layers(void *count, const struct layer *layer) {
    *(size_t *)count += layer->encodings.count;
}

TEST(names_in_code_are_spared_decoding_and_keys_are_not) {
    enum { KEY = 32 };
    const struct peel_bounds bounds = {SHORTEST_PROOF, MIB, .shortest_base64 = 24};
    struct peeler peeler = {0};
    size_t layers = 0;
    peel(&peeler,
         SLICE("DescribeReservedInstancesOfferingsRequest(IFLA_BRPORT_MCAST_EHT_HOSTS_LIMIT_MAX)"),
         bounds, (struct peel_visitor){count_layers, ignore_text, &layers});
    assert_int_equal(layers, 0);
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        uint8_t key[KEY];
        struct wanted wanted = {slice_make(key, KEY)};
        struct buffer text = {0};
        for (size_t i = 0; i < KEY; i++) {
            key[i] = (uint8_t)('0' + random_below(&seed, 'z' - '0'));
        }
        encode(wanted.bytes, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 76,
               &text);
        peel(&peeler, buffer_slice(&text), bounds,
             (struct peel_visitor){note_if_found, ignore_text, &wanted});
        assert_true(wanted.is_found);
        buffer_free(&text);
    }
    peeler_free(&peeler);
}

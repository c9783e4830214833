#include "base/address.h"
#include "base/table.h"
#include "base/timer.h"
#include "unit.h"

TEST(a_reader_fails_for_good_and_an_inner_one_keeps_to_its_field) {
    struct reader r = reader_of(SLICE("\2ab\1\2\3"));
    struct reader inner = read_sized(&r, 1);
    assert_int_equal(read_be24(&inner), 'a' << 16);
    assert_true(inner.failed && !r.failed);
    assert_int_equal(read_be16(&r), 0x0102);
    assert_int_equal(read_be16(&r) + read_u8(&r), 0);
    assert_true(r.failed);
}

TEST(slices_clamp) {
    uint64_t number;
    assert_slice(slice_range(SLICE("abc"), 2, SIZE_MAX), "c");
    assert_slice(slice_range(SLICE("abc"), 9, 1), "");
    assert_int_equal(slice_at(SLICE("abc"), SIZE_MAX), -1);
    assert_false(slice_to_number(SLICE("99999999999999999999"), 10, &number));
    assert_true(slice_glob(SLICE("A.b.Example"), "*.example"));
    assert_false(slice_glob(SLICE("a.example.org"), "*.example"));
}

static size_t find_by_definition(struct slice text, struct slice needle) {
    size_t at = 0;
    while (at < text.len && !slice_equal(slice_range(text, at, at + needle.len), needle)) {
        at++;
    }
    return needle.len ? at : text.len;
}

static struct slice random_letters(uint64_t *seed, size_t len, size_t rarity) {
    uint8_t *bytes = allocate(len);
    for (size_t i = 0; i < len; i++) {
        bytes[i] = random_below(seed, rarity) ? 'a' : (uint8_t)(0xfe + random_below(seed, 2));
    }
    return slice_make(bytes, len);
}

TEST(a_needle_is_found_at_its_first_place) {
    size_t hits = 0;
    for (uint64_t round = 0, seed = 1; round < 20000; round++) {
        size_t rarity = 1 + random_below(&seed, 40);
        struct slice text = random_letters(&seed, random_below(&seed, 260), rarity);
        struct slice needle = random_letters(&seed, random_below(&seed, 40), 1 + rarity / 2);
        size_t at = slice_find(text, needle);
        assert_int_equal(at, find_by_definition(text, needle));
        hits += at < text.len;
        free((void *)text.data);
        free((void *)needle.data);
    }
    assert_in_range(hits, 2000, 18000);
}

TEST(a_buffer_gives_back_what_it_charged) {
    size_t total = 0;
    struct budget budget = {0, &total};
    struct buffer buffer = {.budget = &budget, .secret = true};
    buffer_printf(&buffer, "%300s", "end");
    buffer_drop_front(&buffer, 297);
    assert_string_equal(buffer_string(&buffer), "end");
    assert_true(total >= 300);
    buffer_free(&buffer);
    assert_int_equal(total, 0);
}

static struct clock clock;
static int64_t fired[2];
static size_t fired_count;

static void note_time(struct timer *timer) {
    assert_null(timer->queue);
    fired[fired_count++] = clock.now;
}

TEST(timers_fire_in_order_at_their_own_time) {
    static struct timer_queue queues[2];
    static struct timer timers[3];
    timer_queue_init(&queues[0], &clock, 3, note_time);
    timer_queue_init(&queues[1], &clock, 10, note_time);
    timer_start(&timers[0], &queues[1]);
    timer_start(&timers[1], &queues[0]);
    timer_start(&timers[2], &queues[0]);
    timer_stop(&timers[1]);
    clock_advance(&clock, 100);
    assert_true(fired_count == 2 && fired[0] == 3 && fired[1] == 10);
}

TEST(a_table_keeps_its_nodes_as_it_grows) {
    static struct table_node nodes[3000];
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        table_insert(&table, &nodes[i], i * 4096 % 100003);
    }
    table_remove(&table, &nodes[7]);
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        assert_ptr_equal(table_find(&table, i * 4096 % 100003), i == 7 ? NULL : &nodes[i]);
    }
    table_free(&table);
}

TEST(wrapped_addresses_unwrap) {
    static const char *const cases[][2] = {{"::ffff:10.0.0.1", "10.0.0.1"},
                                           {"2002:a00:1::5", "10.0.0.1"},
                                           {"2001::f5ff:fffe", "10.0.0.1"},
                                           {"::a00:1", "10.0.0.1"},
                                           {"::1", "::1"},
                                           {"2001:db8:0::1", "2001:db8::1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        char text[ADDRESS_TEXT_SIZE];
        assert_true(address_parse(slice_of(cases[i][0]), &address));
        address = address_unwrap(&address);
        assert_string_equal(address_format(&address, text), cases[i][1]);
    }
}

TEST(case_is_that_of_ascii_letters_alone_at_every_place) {
    for (size_t len = 1; len <= 19; len++) {
        for (size_t n = 0; n < len * 256; n++) {
            uint8_t one[19];
            uint8_t other[sizeof one];
            uint8_t byte = (uint8_t)n;
            struct slice text = slice_make(memset(one, '-', len), len);
            one[n / 256] = byte;
            assert_int_equal(slice_has_upper(text), is_upper(byte));
            assert_int_equal(slice_to_lower(text, other, len).data[n / 256], to_lower(byte));
            assert_true(slice_equal_nocase(text, slice_make(other, len)));
            other[n / 256] = byte ^ 0x20;
            assert_int_equal(slice_equal_nocase(text, slice_make(other, len)),
                             is_upper(byte) || is_lower(byte));
        }
    }
}

TEST(distinct_bytes_are_counted_exactly) {
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        uint8_t bytes[40];
        struct slice text = slice_make(bytes, random_below(&seed, sizeof bytes));
        size_t count = 0;
        for (size_t i = 0; i < text.len; i++) {
            bytes[i] = (uint8_t)(random_below(&seed, 1 + round % 16) * (round % 3 ? 1 : 32));
            count += slice_find_byte(slice_first(text, i), bytes[i]) == i;
        }
        assert_true(slice_has_distinct_bytes(text, count));
        assert_false(slice_has_distinct_bytes(text, count + 1));
    }
}

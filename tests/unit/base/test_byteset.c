#include "base/byteset.h"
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

TEST(runs_are_as_defined) {
    for (uint64_t round = 0, seed = 1; round < 5000; round++) {
        size_t len = random_below(&seed, 400);
        size_t rarity = 2 + random_below(&seed, 80);
        size_t least = 1 + random_below(&seed, 64);
        uint8_t *bytes = allocate(len);
        struct span runs[2] = {{0}};
        for (size_t i = 0; i < len; i++) {
            bytes[i] = (uint8_t)(random_below(&seed, rarity) ? 'a' : random_below(&seed, 256));
        }
        for (bool found = true; found;) {
            found = next_run_by_definition(slice_make(bytes, len), least, &runs[0]);
            assert_int_equal(byteset_next_run(&text_bytes, slice_make(bytes, len), least, &runs[1]),
                             found);
            assert_memory_equal(runs, runs + 1, sizeof *runs);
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

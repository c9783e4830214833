#include "detect/proof/vault.h"
#include "unit.h"

static struct slice random_text(uint64_t *seed, uint8_t *bytes, size_t len, size_t alphabet) {
    for (size_t i = 0; i < len; i++) {
        bytes[i] = (uint8_t)('a' + random_below(seed, alphabet));
    }
    return slice_make(bytes, len);
}

TEST(vector_and_portable_sampling_agree_and_leave_no_window_out) {
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        size_t len = random_below(&seed, 3000);
        uint8_t *bytes = allocate(len);
        struct slice text = random_text(&seed, bytes, len, 1 + round % 200);
        size_t uncovered = 0;
        for (size_t start = 0; start < len; start += SAMPLE_BLOCK) {
            sample_list fast;
            sample_list portable;
            size_t count = sample_block(text, start, fast);
            assert_int_equal(sample_block_portable(text, start, portable), count);
            for (size_t i = 0; i < count; uncovered = start + fast[i++] + 1) {
                assert_true(fast[i] == portable[i] &&
                            start + fast[i] < uncovered + GRAMS_IN_WINDOW);
            }
        }
        assert_true(uncovered + WINDOW > len);
        free(bytes);
    }
}

static bool note_match(void *found, const struct match *match, size_t work) {
    (void)work;
    *(bool *)found |= match->len >= WINDOW;
    return true;
}

static bool holds(struct memory *memory, struct slice text) {
    bool found = false;
    memory_search(memory, text, note_match, &found);
    return found;
}

/* Two letters make nearly every gram repeat, which is the hard case for the index. */
static void compare_with_plain_search(uint64_t seed, size_t alphabet) {
    enum { PASSAGES = 60, LEN = 3000, KEPT = 12 };
    static uint8_t bytes[PASSAGES][LEN];
    struct memory memory = {.seed = seed * 0x9e3779b97f4a7c15};
    for (size_t n = 0; n < PASSAGES; n++) {
        memory_add(&memory, n % 2 ? TIER_LARGE : TIER_ALLOWED,
                   random_text(&seed, bytes[n], LEN, alphabet), NO_BYTES);
        if (n >= KEPT) {
            memory_forget_oldest(&memory, n % 2 ? TIER_LARGE : TIER_ALLOWED);
        }
        for (size_t tries = 0; tries < 200; tries++) {
            struct slice window = slice_make(
                bytes[random_below(&seed, n + 1)] + random_below(&seed, LEN - WINDOW + 1), WINDOW);
            bool is_there = false;
            for (size_t kept = size_less(n + 1, KEPT); kept <= n && !is_there; kept++) {
                is_there = slice_find(slice_make(bytes[kept], LEN), window) < LEN;
            }
            assert_int_equal(holds(&memory, window), is_there);
        }
    }
    memory_clear(&memory);
    assert_int_equal(memory_cost(&memory, TIER_ALLOWED), 0);
}

TEST(every_window_is_found_exactly_while_it_is_kept) {
    compare_with_plain_search(1, 2);
    compare_with_plain_search(2, 3);
    compare_with_plain_search(3, 200);
}

TEST(under_pressure_the_greedy_agent_loses_its_bulk_and_nobody_a_key) {
    static uint8_t page[20000];
    struct slice key = SLICE("nqvd9l4tPxBiEJotPvaQ9oRh44xoZJWc");
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct clock clock = {0};
    struct vault vault;
    struct memory modest = {.seed = 0x1234567887654321};
    struct memory greedy = {.seed = 0x1234567887654321};
    struct origin *origin = origin_new(&(struct target){0}, NO_BYTES);
    uint64_t seed = 1;
    limits.proof_bytes = 400000;
    vault_init(&vault, &clock, &limits, &counters);
    vault_deposit(&vault, &modest, &(struct deposit){key, TIER_ALLOWED, origin, 0});
    vault_deposit(&vault, &greedy, &(struct deposit){key, TIER_CREDENTIALS, origin, 0});
    for (size_t n = 0; n < 50; n++) {
        struct slice text = random_text(&seed, page, sizeof page, 26);
        vault_deposit(&vault, &greedy,
                      &(struct deposit){text, n % 2 ? TIER_LARGE : TIER_ALLOWED, origin, 0});
        assert_true(holds(&greedy, slice_last(text, WINDOW)) &&
                    vault.cost < limits.proof_bytes * 3 / 2);
    }
    assert_true(holds(&modest, key) && holds(&greedy, key) && counters.limit_proof &&
                counters.limit_proof_bulk);
    clock_advance(&clock, (int64_t)limits.proof_seconds * SECOND);
    assert_true(!holds(&greedy, key) && vault.cost == 0 && origin->references == 1);
    origin_release(origin);
}

SUITE(test_proof, CASE(vector_and_portable_sampling_agree_and_leave_no_window_out),
      CASE(every_window_is_found_exactly_while_it_is_kept),
      CASE(under_pressure_the_greedy_agent_loses_its_bulk_and_nobody_a_key))

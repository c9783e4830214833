#include "proof/memory/read_memory.h"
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
            PORTABLY(assert_int_equal(sample_block(text, start, portable), count));
            for (size_t i = 0; i < count; uncovered = start + fast[i++] + 1) {
                assert_true(fast[i] == portable[i] &&
                            start + fast[i] < uncovered + GRAMS_IN_WINDOW);
            }
        }
        assert_true(uncovered + WINDOW > len);
        free(bytes);
    }
}

/* As few different grams as a small alphabet gives, but enough different bytes to prove a leak. */
static struct slice random_syllables(uint64_t *seed, uint8_t *bytes, size_t len, size_t kinds) {
    for (size_t i = 0, kind = 0; i < len; i++) {
        kind = i % 2 ? kind : random_below(seed, kinds);
        bytes[i] = (uint8_t)(i % 2 ? i % 16 : 'a' + kind);
    }
    return slice_make(bytes, len);
}

static bool note_match(void *found, const struct match *match) {
    *(bool *)found |= match->len >= size_min(WINDOW, match->chunk->len);
    return true;
}

static bool holds(struct agent_reads *reads, struct slice text) {
    bool found = false;
    reads_search(reads, text, SKIP_REPEATS, note_match, &found);
    return found;
}

static bool is_in_any(const struct slice *texts, size_t count, struct slice window) {
    for (size_t i = 0; i < count; i++) {
        if (slice_find(texts[i], window) < texts[i].len) {
            return true;
        }
    }
    return false;
}

enum { CHUNKS = 60, LONGEST = 5000, KEPT = 12 };

/* Often a copy of an earlier one, with a few bytes changed, as a page that is read again is. */
static struct slice next_chunk(uint64_t *seed, const struct slice *earlier, size_t n,
                               size_t alphabet) {
    static uint8_t bytes[CHUNKS][LONGEST];
    if (n == 0 || random_below(seed, 2)) {
        return random_syllables(seed, bytes[n], WINDOW + random_below(seed, LONGEST - WINDOW),
                                alphabet);
    }
    struct slice old = earlier[n - 1 - random_below(seed, size_min(n, 3))];
    memcpy(bytes[n], old.data, old.len);
    for (size_t changes = random_below(seed, 100); changes > 0; changes--) {
        random_syllables(seed, bytes[n] + random_below(seed, old.len) / 2 * 2, 1, alphabet);
    }
    return slice_make(bytes[n], old.len);
}

/* Few syllables make nearly every gram repeat, which is the hard case for the index. Searches begin
 * with chunk `first_search`; until then there are only filters. */
static void compare_with_plain_search(uint64_t seed, size_t alphabet, size_t first_search) {
    struct slice texts[CHUNKS];
    struct agent_reads reads = {.seed = seed * 0x9e3779b97f4a7c15};
    for (size_t n = 0; n < CHUNKS && n < first_search + 20; n++) {
        texts[n] = next_chunk(&seed, texts, n, alphabet);
        reads_add(&reads, n % 2 ? TIER_LARGE : TIER_ALLOWED, texts[n], NO_BYTES, 0);
        if (n >= KEPT) {
            reads_forget_oldest(&reads, n % 2 ? TIER_LARGE : TIER_ALLOWED);
        }
        size_t oldest = size_less(n + 1, KEPT);
        for (size_t tries = 0; n >= first_search && tries < 100; tries++) {
            struct slice text = texts[n - random_below(&seed, size_min(n + 1, KEPT + 4))];
            struct slice window =
                slice_make(text.data + random_below(&seed, text.len - WINDOW + 1), WINDOW);
            assert_int_equal(holds(&reads, window),
                             is_in_any(texts + oldest, n + 1 - oldest, window));
        }
    }
    reads_clear(&reads);
    assert_int_equal(reads_cost(&reads, TIER_ALLOWED), 0);
}

TEST(every_window_is_found_exactly_while_it_is_kept) {
    static const size_t alphabets[] = {2, 3, 200};
    for (size_t round = 0; round < 18; round++) {
        compare_with_plain_search(round + 1, alphabets[round % 3], round * 3);
    }
}

static void assert_finds_each_window(struct agent_reads *reads, struct slice text) {
    for (size_t at = 0; at + WINDOW <= text.len; at++) {
        assert_true(holds(reads, slice_range(text, at, at + WINDOW)));
    }
}

TEST(a_common_gram_loses_no_window) {
    struct agent_reads reads = {.seed = 0x1234567887654321};
    struct buffer rows = {0};
    for (uint64_t row = 0, seed = 1; row < 2000; row++) {
        buffer_printf(&rows, "{\"id\":%zu,\"display_name_of_owner\":\"%zx\"},",
                      random_below(&seed, 99999), random_below(&seed, 300));
    }
    reads_add(&reads, TIER_LARGE, buffer_slice(&rows), NO_BYTES, 0);
    assert_finds_each_window(&reads, buffer_slice(&rows));
    reads_clear(&reads);
    buffer_free(&rows);
}

TEST(places_run_out_without_loss) {
    static uint8_t bytes[4][1000];
    struct agent_reads reads = {.seed = 0x1234567887654321};
    struct read_tier *tier = &reads.tiers[TIER_LARGE];
    uint64_t seed = 1;
    struct slice first = random_text(&seed, bytes[0], sizeof bytes[0], 26);
    reads_add(&reads, TIER_LARGE, first, NO_BYTES, 0);
    assert_true(holds(&reads, first));
    /* As after 2 GB of reads, but for the first chunk's entries, which are now dead. */
    tier_slot(tier, 0)->offset = LAST_OFFSET - 1500;
    tier->index.oldest = entry_make(LAST_OFFSET - 1500);
    for (size_t n = 1; n < COUNT_OF(bytes); n++) {
        reads_add(&reads, TIER_LARGE, random_text(&seed, bytes[n], 300, 26), NO_BYTES, 0);
        assert_finds_each_window(&reads, slice_make(bytes[n], 300));
    }
    assert_finds_each_window(&reads, first);
    reads_clear(&reads);
}

/* The first search for something that is there, after `count` reads of which five are kept. */
static void assert_index_is_made_on_demand(size_t count, size_t wanted) {
    static uint8_t bytes[40][2000];
    struct agent_reads reads = {.seed = 0x1234567887654321};
    uint64_t seed = count;
    for (uint64_t n = 0; n < count; n++) {
        uint8_t unrelated[WINDOW];
        reads_add(&reads, TIER_LARGE, random_text(&seed, bytes[n], n % 3 ? sizeof *bytes : 16, 26),
                  slice_make(&n, LINK_HASH_SIZE), 0);
        if (n >= 5) {
            reads_forget_oldest(&reads, TIER_LARGE);
        }
        assert_false(holds(&reads, random_text(&seed, unrelated, WINDOW, 26)));
    }
    assert_false(tier_is_indexed(&reads.tiers[TIER_LARGE]));
    bool found = count % 2 ? reads_hold_link(&reads, wanted)
                           : holds(&reads, slice_make(bytes[wanted], WINDOW));
    assert_true(found && tier_is_indexed(&reads.tiers[TIER_LARGE]));
    assert_true(reads_hold_link(&reads, count - 5) && !reads_hold_link(&reads, count - 6));
    reads_clear(&reads);
}

TEST(blooms_lose_nothing_as_groups_come_and_go) {
    for (size_t count = 6; count < 40; count++) {
        for (size_t age = 1; age <= 5; age++) {
            assert_index_is_made_on_demand(count, count - age);
        }
    }
}

TEST(reads_are_found_whether_they_waited_or_were_entered) {
    enum { READS = 300 };
    static uint8_t bytes[READS][400];
    for (uint64_t seed = 1, rarity = 2; rarity < 200; rarity *= 2) {
        struct agent_reads reads = {.seed = 0x1234567887654321};
        for (uint64_t n = 0, oldest = 0; n < READS; n++) {
            reads_add(&reads, TIER_LARGE, random_text(&seed, bytes[n], sizeof *bytes, 26),
                      slice_make(&n, LINK_HASH_SIZE), 0);
            for (; oldest < n && random_below(&seed, 5) < 2; oldest++) {
                reads_forget_oldest(&reads, TIER_LARGE);
            }
            uint64_t wanted = random_below(&seed, n + 1);
            assert_int_equal(reads_hold_link(&reads, wanted), wanted >= oldest);
            if (!random_below(&seed, rarity)) {
                assert_int_equal(holds(&reads, slice_make(bytes[wanted], WINDOW)),
                                 wanted >= oldest);
                assert_true(holds(&reads, slice_make(bytes[n], WINDOW)));
            }
        }
        reads_clear(&reads);
    }
}

TEST(a_waiting_read_outlasts_all_that_were_entered) {
    static uint8_t bytes[2][2000];
    for (uint64_t seed = 1, is_indexed = 0; is_indexed < 2; is_indexed++) {
        struct agent_reads reads = {.seed = 0x1234567887654321};
        struct slice first = random_text(&seed, bytes[0], sizeof *bytes, 26);
        struct slice second = random_text(&seed, bytes[1], sizeof *bytes, 26);
        reads_add(&reads, TIER_LARGE, first, NO_BYTES, 0);
        assert_int_equal(holds(&reads, is_indexed ? first : second), is_indexed);
        reads_add(&reads, TIER_LARGE, second, NO_BYTES, 0);
        reads_forget_oldest(&reads, TIER_LARGE);
        assert_false(reads_hold_link(&reads, 1) || holds(&reads, first));
        assert_true(holds(&reads, second));
        reads_clear(&reads);
    }
}

TEST(blooms_shrink_with_their_tier_and_keep_what_is_left) {
    enum { READS = 120 };
    static uint8_t bytes[READS][3000];
    for (uint64_t seed = 1, left = 1; left < READS; left += 1 + left / 2) {
        struct agent_reads reads = {.seed = 0x1234567887654321};
        const struct read_tier *tier = &reads.tiers[TIER_LARGE];
        for (size_t n = 0; n < READS; n++) {
            size_t len = WINDOW + random_below(&seed, n < READS - 10 ? sizeof *bytes - WINDOW : 50);
            reads_add(&reads, TIER_LARGE, random_text(&seed, bytes[n], len, 26), NO_BYTES, 0);
        }
        uint8_t unrelated[WINDOW];
        assert_false(holds(&reads, random_text(&seed, unrelated, WINDOW, 26)));
        while (tier->count > left) {
            reads_forget_oldest(&reads, TIER_LARGE);
            assert_in_range(tier->groups.size, 1,
                            tier->entries * GRAM_ENTRY_COST + tier->count * 448);
        }
        assert_true(holds(&reads, slice_make(bytes[READS - left], WINDOW)));
        reads_clear(&reads);
    }
}

TEST(vector_and_portable_blooms_agree_and_let_few_absent_keys_pass) {
    static uint8_t bytes[SAMPLE_BLOCK];
    static struct key_batch grams;
    sample_list passed;
    uint64_t seed = 1;
    size_t tried = 0;
    size_t strays = 0;
    key_batch_sample(&grams, random_text(&seed, bytes, sizeof bytes, 26), 0, 0x1234567887654321);
    struct bloom bloom = bloom_make(grams.count);
    bloom_add_grams(&bloom, &grams);
    for (size_t round = 0; round < 400; round++) {
        size_t count = 0;
        bloom_hash_grams(&bloom, &grams);
        for (size_t i = 0; i < grams.count; i++) {
            count += bloom_passes(&bloom, grams.keys[i]);
        }
        assert_int_equal(bloom_test_grams(&bloom, &bloom, &grams, passed), count);
        assert_true(round > 0 || count == grams.count);
        strays += round > 0 ? count : 0;
        tried += grams.count;
        key_batch_sample(&grams, random_text(&seed, bytes, sizeof bytes, 26), 0, grams.seed);
    }
    assert_in_range(strays, 1, tried / 1500);
    bloom_free(&bloom);
}

static void admit(struct read_memory *memory, struct agent_reads *reads, struct slice text,
                  enum tier_id tier_id, struct origin *origin) {
    struct read_chunk *chunk = reads_add(reads, tier_id, text, NO_BYTES, 0);
    chunk->origin = origin_retain(origin);
    read_memory_admit(memory, chunk);
}

TEST(an_index_that_is_larger_than_expected_is_charged_and_capped) {
    static uint8_t page[20000];
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct clock clock = {0};
    struct read_memory memory;
    struct agent_reads reads = {.seed = 0x1234567887654321};
    struct origin *origin = &(struct origin){.references = 1};
    uint64_t seed = 1;
    limits.proof_bytes = 1000000;
    read_memory_init(&memory, &clock, &limits, &counters);
    for (size_t n = 0; n < 10; n++) {
        admit(&memory, &reads, random_syllables(&seed, page, sizeof page, 2), TIER_LARGE, origin);
    }
    assert_int_equal(counters.limit_proof, 0);
    assert_true(holds(&reads, slice_make(page, WINDOW)));
    read_memory_review(&memory, &reads);
    /* The first time, the index gives way. Made again at once, it stays, and text goes. */
    assert_true(!counters.limit_proof && holds(&reads, slice_make(page, WINDOW)));
    read_memory_review(&memory, &reads);
    assert_true(counters.limit_proof && holds(&reads, slice_make(page, WINDOW)));
    assert_true(memory.cost == reads_cost(&reads, TIER_ALLOWED) &&
                memory.cost <= limits.proof_bytes);
    read_memory_clear(&memory, &reads);
}

TEST(chance_never_makes_an_index_or_changes_the_cost) {
    static uint8_t page[20000];
    struct agent_reads reads = {.seed = 0x1234567887654321};
    uint64_t seed = 1;
    reads_add(&reads, TIER_LARGE, random_text(&seed, page, sizeof page, 26), NO_BYTES, 0);
    size_t cost = reads_cost(&reads, TIER_ALLOWED);
    for (uint64_t n = 0; n < 50000; n++) {
        assert_false(reads_hold_link(&reads, n) || holds(&reads, random_text(&seed, page, 60, 26)));
    }
    assert_false(tier_is_indexed(&reads.tiers[TIER_LARGE]));
    assert_int_equal(reads_cost(&reads, TIER_ALLOWED), cost);
    reads_clear(&reads);
}

TEST(reads_that_need_few_entries_do_not_make_the_index_grow_and_shrink) {
    struct agent_reads reads = {.seed = 0x1234567887654321};
    const struct gram_index *index = &reads.tiers[TIER_LARGE].index;
    struct buffer page = {0};
    while (page.len < 20000) {
        buffer_add_text(&page, "status=ok node=17 load=0.00\n");
    }
    for (size_t n = 0; n < 4; n++) {
        reads_add(&reads, TIER_LARGE, buffer_slice(&page), NO_BYTES, 0);
    }
    assert_true(holds(&reads, buffer_slice(&page)));
    for (size_t n = 1; n <= 10; n++) {
        reads_add(&reads, TIER_LARGE, buffer_slice(&page), NO_BYTES, 0);
        assert_true(holds(&reads, buffer_slice(&page)));
        reads_forget_oldest(&reads, TIER_LARGE);
        assert_int_equal(index->oldest,
                         entry_make(1 + n * page.len)); /* a new table starts from 1 */
    }
    reads_clear(&reads);
    buffer_free(&page);
}

TEST(under_pressure_the_greedy_agent_loses_its_bulk_and_nobody_a_key) {
    static uint8_t page[20000];
    struct slice key = SLICE("nqvd9l4tPxBiEJotPvaQ9oRh44xoZJWc");
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct clock clock = {0};
    struct read_memory memory;
    struct agent_reads modest = {.seed = 0x1234567887654321};
    struct agent_reads greedy = {.seed = 0x1234567887654321};
    struct origin *origin = &(struct origin){.references = 1};
    uint64_t seed = 1;
    limits.proof_bytes = 400000;
    read_memory_init(&memory, &clock, &limits, &counters);
    admit(&memory, &modest, key, TIER_ALLOWED, origin);
    admit(&memory, &greedy, key, TIER_CREDENTIALS, origin);
    for (size_t n = 0; n < 50; n++) {
        struct slice text = random_text(&seed, page, sizeof page, 26);
        admit(&memory, &greedy, text, n % 2 ? TIER_LARGE : TIER_ALLOWED, origin);
        assert_true(holds(&greedy, slice_last(text, WINDOW)) &&
                    memory.cost < limits.proof_bytes * 3 / 2);
    }
    assert_true(holds(&modest, key) && holds(&greedy, key) && counters.limit_proof &&
                counters.limit_proof_bulk);
    clock_advance(&clock, (int64_t)limits.proof_seconds * SECOND);
    assert_true(holds(&greedy, key) && !holds(&modest, key));
    clock_advance(&clock, (int64_t)limits.credential_seconds * SECOND);
    assert_true(!holds(&greedy, key) && memory.cost == 0 && origin->references == 1);
}

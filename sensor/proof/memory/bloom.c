#include "bloom.h"

#include "base/buffer.h"
#include "base/cpu.h"

enum { LANES = 8, KEYS_PER_BLOCK = 12 };

/* A key sets one bit in each lane. */
struct bloom_block {
    uint32_t __attribute__((vector_size(LANES * sizeof(uint32_t)))) lanes;
};

static ALWAYS_INLINE void bits_of(uint64_t key, struct bloom_block *bits) {
    const struct bloom_block odd = {{0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f, 0x165667b1,
                                     0xd3a2646d, 0xfd7046c5, 0xb55a4f09}};
    bits->lanes = 1U << (odd.lanes * (uint32_t)key >> 27);
}

static ALWAYS_INLINE void put(struct bloom_block *block, uint64_t key) {
    struct bloom_block bits;
    bits_of(key, &bits);
    block->lanes |= bits.lanes;
}

static ALWAYS_INLINE bool holds(const struct bloom_block *block, uint64_t key) {
    struct bloom_block missing;
    uint64_t words[LANES / 2];
    bits_of(key, &missing);
    missing.lanes &= ~block->lanes;
    memcpy(words, &missing, sizeof words);
    return !(words[0] | words[1] | words[2] | words[3]);
}

static ALWAYS_INLINE struct table_view view_of(const struct bloom *bloom) {
    return (struct table_view){bloom->blocks, bloom->block_count, sizeof *bloom->blocks};
}

size_t bloom_size(const struct bloom *bloom) {
    return bloom->block_count * sizeof *bloom->blocks;
}

struct bloom bloom_make(size_t keys) {
    struct bloom bloom = {.block_count = keys / KEYS_PER_BLOCK + 1};
    bloom.blocks = allocate_lines(bloom_size(&bloom));
    return bloom;
}

void bloom_free(struct bloom *bloom) {
    free(bloom->blocks);
}

void bloom_add(struct bloom *bloom, uint64_t key) {
    put(view_home(view_of(bloom), key), key);
}

bool bloom_passes(const struct bloom *bloom, uint64_t key) {
    return holds(view_home(view_of(bloom), key), key);
}

/* Memory that is fetched in order comes twice as fast. So keys that will touch much of a filter
 * each fetch their share of it, and not their own block. */
struct fetcher {
    struct table_view table;
    size_t share; /* in bytes; 0 for own blocks */
};

static ALWAYS_INLINE struct fetcher fetcher_for(const struct bloom *bloom, size_t keys) {
    bool touch_much = keys * 3 > bloom->block_count;
    return (struct fetcher){view_of(bloom), touch_much ? bloom_size(bloom) / keys : 0};
}

static ALWAYS_INLINE void fetch(struct fetcher fetcher, size_t i, uint64_t key) {
    prefetch(fetcher.share ? (char *)fetcher.table.items + i * fetcher.share
                           : view_home(fetcher.table, key));
}

void bloom_fetch_grams(const struct bloom *bloom, const struct key_batch *grams) {
    for (size_t i = 0; i < grams->count; i++) {
        prefetch(view_home(view_of(bloom), grams->keys[i]));
    }
}

/* With `as_placed`, the half of a key that picks its block is replaced by that block's number. */
static ALWAYS_INLINE void hash_grams(const struct bloom *bloom, struct key_batch *grams,
                                     bool as_placed) {
    const struct prefetch_loop loop = loop_over(grams, GRAM, view_of(bloom));
    const struct fetcher fetcher = fetcher_for(bloom, loop.count);
    for (size_t i = 0; i < loop.count; i++) {
        uint64_t key = loop_hash(&loop, i);
        grams->keys[i] = as_placed ? view_index(loop.table, key) << 32 | (uint32_t)key : key;
        fetch(fetcher, i, key);
    }
}

void bloom_hash_grams(const struct bloom *bloom, struct key_batch *grams) {
    hash_grams(bloom, grams, false);
}

/* Stores whose addresses take long to work out hold up the loads behind them. */
static ALWAYS_INLINE void add_grams(struct bloom *bloom, struct key_batch *grams) {
    struct bloom_block *blocks = bloom->blocks;
    hash_grams(bloom, grams, true);
    for (size_t i = 0, count = grams->count; i < count; i++) {
        put(&blocks[grams->keys[i] >> 32], grams->keys[i]);
    }
}

static ALWAYS_INLINE size_t test_grams(const struct bloom *bloom, const struct bloom *next,
                                       const struct key_batch *grams, sample_list passed,
                                       bool (*is_held)(const struct bloom_block *, uint64_t)) {
    const struct table_view table = view_of(bloom);
    const struct fetcher fetcher = fetcher_for(next, grams->count);
    size_t count = 0;
    for (size_t i = 0, end = grams->count; i < end; i++) {
        uint64_t key = grams->keys[i];
        fetch(fetcher, i, key);
        if (__builtin_expect(is_held(view_home(table, key), key), false)) {
            passed[count++] = grams->offsets[i];
        }
    }
    return count;
}

/* The same code, in which a block is then one register. */
#ifdef WITH_AVX2
WITH_AVX2 static void add_grams_avx2(struct bloom *bloom, struct key_batch *grams) {
    add_grams(bloom, grams);
}

WITH_AVX2 static ALWAYS_INLINE bool holds_avx2(const struct bloom_block *block, uint64_t key) {
    struct bloom_block bits;
    bits_of(key, &bits);
    return _mm256_testc_si256((__m256i)block->lanes, (__m256i)bits.lanes);
}

WITH_AVX2 static size_t test_grams_avx2(const struct bloom *bloom, const struct bloom *next,
                                        const struct key_batch *grams, sample_list passed) {
    return test_grams(bloom, next, grams, passed, holds_avx2);
}
#endif

void bloom_add_grams(struct bloom *bloom, struct key_batch *grams) {
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        add_grams_avx2(bloom, grams);
        return;
    }
#endif
    add_grams(bloom, grams);
}

size_t bloom_test_grams(const struct bloom *bloom, const struct bloom *next,
                        const struct key_batch *grams, sample_list passed) {
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        return test_grams_avx2(bloom, next, grams, passed);
    }
#endif
    return test_grams(bloom, next, grams, passed, holds);
}

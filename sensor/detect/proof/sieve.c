#include "sieve.h"

#include "detect/decode/cpu.h"
#include "egret/buffer.h"

enum { LANES = 8, KEYS_PER_BLOCK = 12 };

/* A key sets one bit in each lane. */
struct sieve_block {
    uint32_t __attribute__((vector_size(LANES * sizeof(uint32_t)))) lanes;
};

static ALWAYS_INLINE void bits_of(uint64_t key, struct sieve_block *bits) {
    const struct sieve_block odd = {{0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f, 0x165667b1,
                                     0xd3a2646d, 0xfd7046c5, 0xb55a4f09}};
    bits->lanes = 1U << (odd.lanes * (uint32_t)key >> 27);
}

static ALWAYS_INLINE void put(struct sieve_block *block, uint64_t key) {
    struct sieve_block bits;
    bits_of(key, &bits);
    block->lanes |= bits.lanes;
}

static ALWAYS_INLINE bool holds(const struct sieve_block *block, uint64_t key) {
    struct sieve_block missing;
    uint64_t words[LANES / 2];
    bits_of(key, &missing);
    missing.lanes &= ~block->lanes;
    memcpy(words, &missing, sizeof words);
    return !(words[0] | words[1] | words[2] | words[3]);
}

static ALWAYS_INLINE struct spread spread_of(const struct sieve *sieve) {
    return (struct spread){sieve->blocks, sieve->block_count, sizeof *sieve->blocks};
}

size_t sieve_size(const struct sieve *sieve) {
    return sieve->block_count * sizeof *sieve->blocks;
}

struct sieve sieve_make(size_t keys) {
    struct sieve sieve = {.block_count = keys / KEYS_PER_BLOCK + 1};
    sieve.blocks = allocate_lines(sieve_size(&sieve));
    return sieve;
}

void sieve_free(struct sieve *sieve) {
    free(sieve->blocks);
}

void sieve_add(struct sieve *sieve, uint64_t key) {
    put(spread_home(spread_of(sieve), key), key);
}

bool sieve_passes(const struct sieve *sieve, uint64_t key) {
    return holds(spread_home(spread_of(sieve), key), key);
}

/* Memory that is fetched in order comes twice as fast. So keys that will touch much of a sieve each
 * fetch their share of it, and not their own block. */
struct fetcher {
    struct spread table;
    size_t share; /* in bytes; 0 for own blocks */
};

static ALWAYS_INLINE struct fetcher fetcher_for(const struct sieve *sieve, size_t keys) {
    bool touch_much = keys * 3 > sieve->block_count;
    return (struct fetcher){spread_of(sieve), touch_much ? sieve_size(sieve) / keys : 0};
}

static ALWAYS_INLINE void fetch(struct fetcher fetcher, size_t i, uint64_t key) {
    prefetch(fetcher.share ? (char *)fetcher.table.items + i * fetcher.share
                           : spread_home(fetcher.table, key));
}

void sieve_fetch_grams(const struct sieve *sieve, const struct cores *grams) {
    for (size_t i = 0; i < grams->count; i++) {
        prefetch(spread_home(spread_of(sieve), grams->keys[i]));
    }
}

/* With `as_placed`, the half of a key that picks its block is replaced by that block's number. */
static ALWAYS_INLINE void hash_grams(const struct sieve *sieve, struct cores *grams,
                                     bool as_placed) {
    const struct pass pass = pass_over(grams, GRAM, spread_of(sieve));
    const struct fetcher fetcher = fetcher_for(sieve, pass.count);
    for (size_t i = 0; i < pass.count; i++) {
        uint64_t key = pass_hash(&pass, i);
        grams->keys[i] = as_placed ? spread_index(pass.table, key) << 32 | (uint32_t)key : key;
        fetch(fetcher, i, key);
    }
}

void sieve_hash_grams(const struct sieve *sieve, struct cores *grams) {
    hash_grams(sieve, grams, false);
}

/* Stores whose addresses take long to work out hold up the loads behind them. */
static ALWAYS_INLINE void add_grams(struct sieve *sieve, struct cores *grams) {
    struct sieve_block *blocks = sieve->blocks;
    hash_grams(sieve, grams, true);
    for (size_t i = 0, count = grams->count; i < count; i++) {
        put(&blocks[grams->keys[i] >> 32], grams->keys[i]);
    }
}

static ALWAYS_INLINE size_t sift_grams(const struct sieve *sieve, const struct sieve *next,
                                       const struct cores *grams, sample_list passed,
                                       bool (*is_held)(const struct sieve_block *, uint64_t)) {
    const struct spread table = spread_of(sieve);
    const struct fetcher fetcher = fetcher_for(next, grams->count);
    size_t count = 0;
    for (size_t i = 0, end = grams->count; i < end; i++) {
        uint64_t key = grams->keys[i];
        fetch(fetcher, i, key);
        if (__builtin_expect(is_held(spread_home(table, key), key), false)) {
            passed[count++] = grams->offsets[i];
        }
    }
    return count;
}

/* The same code, in which a block is then one register. */
#ifdef WITH_AVX2
WITH_AVX2 static void add_grams_avx2(struct sieve *sieve, struct cores *grams) {
    add_grams(sieve, grams);
}

WITH_AVX2 static ALWAYS_INLINE bool holds_avx2(const struct sieve_block *block, uint64_t key) {
    struct sieve_block bits;
    bits_of(key, &bits);
    return _mm256_testc_si256((__m256i)block->lanes, (__m256i)bits.lanes);
}

WITH_AVX2 static size_t sift_grams_avx2(const struct sieve *sieve, const struct sieve *next,
                                        const struct cores *grams, sample_list passed) {
    return sift_grams(sieve, next, grams, passed, holds_avx2);
}
#endif

void sieve_add_grams(struct sieve *sieve, struct cores *grams) {
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        add_grams_avx2(sieve, grams);
        return;
    }
#endif
    add_grams(sieve, grams);
}

size_t sieve_sift_grams(const struct sieve *sieve, const struct sieve *next,
                        const struct cores *grams, sample_list passed) {
#ifdef WITH_AVX2
    if (cpu_has_avx2()) {
        return sift_grams_avx2(sieve, next, grams, passed);
    }
#endif
    return sift_grams(sieve, next, grams, passed, holds);
}

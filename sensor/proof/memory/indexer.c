#include "indexer.h"

#include "agent_reads.h"
#include "key_batch.h"

/* Most keys that repeat do so just once or twice. Spare entries for those cost less than looking
 * at their older offsets, which have long left the cache. */
enum { MOST_COPIES = 3 };

struct indexer {
    struct read_tier *tier;
    struct read_chunk *chunk;
    uint64_t seed;
};

static uint32_t entry_for(const struct indexer *indexer, size_t at) {
    return entry_make(indexer->chunk->offset + at);
}

static bool has_room(const struct indexer *indexer) {
    return !gram_is_crowded(&indexer->tier->index, indexer->tier->entries);
}

static void count_entries(const struct indexer *indexer, size_t count) {
    indexer->chunk->entries += (uint32_t)count;
    indexer->tier->entries += count;
}

/* Adds the entry, or puts it in the place of `older`. An earlier chunk keeps the count of what it
 * loses so, which spares a visit to it. */
static void enter(const struct indexer *indexer, uint64_t key, uint32_t *older, uint32_t entry) {
    count_entries(indexer, !older || *older < entry_for(indexer, 0));
    if (older) {
        gram_replace(&indexer->tier->index, key, older, entry);
    } else {
        gram_add(&indexer->tier->index, key, entry);
    }
}

/* Whether each window around the older key is also one around the newer. */
static bool is_covered_by(struct location older, struct location newer, size_t len) {
    size_t before = size_min(older.at, WINDOW - len);
    struct slice around =
        location_text((struct location){older.chunk, older.at - before}, before + WINDOW);
    return newer.at >= before &&
           slice_equal(around, location_text((struct location){newer.chunk, newer.at - before},
                                             around.len));
}

/* An entry that the key at `at` could stand in for, or NULL. */
static uint32_t *find_covered(const struct indexer *indexer, uint64_t key, size_t at, size_t len) {
    struct gram_cursor cursor = gram_find(&indexer->tier->index, key);
    uint32_t *entry;
    while ((entry = gram_next(&indexer->tier->index, &cursor)) &&
           !is_covered_by(tier_locate(indexer->tier, *entry), (struct location){indexer->chunk, at},
                          len)) {
    }
    return entry;
}

/* Text that was read before repeats in one key after another. A key that repeats by itself has
 * other neighbours now, which is known without a look at its older offsets. */
static bool repeats_alone(const struct key_batch *batch, size_t i) {
    return (i == 0 || batch->offsets[i] - batch->offsets[i - 1] > GRAMS_IN_WINDOW) &&
           (i + 1 == batch->count || batch->offsets[i + 1] - batch->offsets[i] > GRAMS_IN_WINDOW);
}

/* Returns false if the key is common, and has only been marked as that. */
static bool enter_key(const struct indexer *indexer, uint64_t key, size_t at, size_t len,
                      bool may_be_covered) {
    const struct gram_index *index = &indexer->tier->index;
    struct gram_cursor cursor = gram_find(index, key);
    size_t copies = 0;
    for (uint32_t *entry; (entry = gram_next(index, &cursor)); copies++) {
        if (*entry & ENTRY_IS_MARKER) {
            enter(indexer, key, entry, entry_for(indexer, at) | ENTRY_IS_MARKER);
            return false;
        }
    }
    uint32_t *covered =
        copies >= MOST_COPIES && may_be_covered ? find_covered(indexer, key, at, len) : NULL;
    bool is_common = copies >= MOST_COPIES && !covered && len < WINDOW;
    enter(indexer, key, covered, entry_for(indexer, at) | (is_common ? ENTRY_IS_MARKER : 0));
    return !is_common;
}

static bool has_most_copies(unsigned slots) {
    for (int i = 1; i < MOST_COPIES; i++) {
        slots &= slots - 1;
    }
    return slots != 0;
}

/* Enters the keys that their home bucket alone settles, which are nearly all, and leaves the
 * others in the list. `first` is the entry for the start of the block. */
static ALWAYS_INLINE void push_keys(struct gram_index index, struct key_batch *batch, size_t len,
                                    uint32_t first) {
    const struct prefetch_loop loop = loop_start(batch, len, gram_view(&index));
    size_t left = 0;
    for (size_t i = 0; i < loop.count; i++) {
        uint64_t key = loop_key(&loop, i);
        struct gram_bucket *home = view_home(loop.table, key);
        if (gram_last_is_dead(&index, home) && !has_most_copies(gram_slots(home, key))) {
            gram_push(home, key, first + entry_make((size_t)batch->offsets[i]));
        } else {
            prefetch(home + 1);
            batch->keys[left] = key;
            batch->offsets[left++] = batch->offsets[i];
        }
    }
    batch->count = left;
}

static void index_keys(const struct indexer *indexer, struct key_batch *batch, size_t len);

static void add_longer_keys(const struct indexer *indexer, struct key_batch *longer, size_t at,
                            size_t len) {
    size_t start = (size_t)(longer->block - indexer->chunk->text);
    for (size_t before = 0; before <= size_min(KEY_GROWTH, at); before += longer_key_step(len)) {
        if (longer->count == SAMPLE_BLOCK) {
            index_keys(indexer, longer, len + KEY_GROWTH);
        }
        if (at - before + len + KEY_GROWTH <= indexer->chunk->len) {
            longer->offsets[longer->count++] = (int16_t)(at - before - start);
        }
    }
}

/* No search asks for padding, in which every gram is a sample and they all repeat. It comes in long
 * stretches, so `padding_end` keeps how far it is known to go. */
static bool may_be_sought(const struct read_chunk *chunk, size_t at, size_t *padding_end) {
    enum { AHEAD = 512 };
    struct slice rest = slice_from(chunk_text(chunk), size_less(at, WINDOW - GRAM));
    size_t len = size_min(at, WINDOW - GRAM) + WINDOW;
    if (at < *padding_end) {
        return false;
    }
    if (slice_has_distinct_bytes(slice_first(rest, len), LEAST_DISTINCT)) {
        return true;
    }
    if (!slice_has_distinct_bytes(slice_first(rest, len + AHEAD), LEAST_DISTINCT)) {
        *padding_end = at + AHEAD;
    }
    return false;
}

/* One by one, for those that push_keys() left. */
static void index_other_keys(const struct indexer *indexer, const struct key_batch *batch,
                             size_t len) {
    struct key_batch longer;
    longer.block = batch->block;
    longer.seed = batch->seed;
    longer.count = 0;
    size_t padding_end = 0;
    for (size_t i = 0; i < batch->count && has_room(indexer); i++) {
        size_t at = (size_t)(batch->block + batch->offsets[i] - indexer->chunk->text);
        if ((len > GRAM || may_be_sought(indexer->chunk, at, &padding_end)) &&
            !enter_key(indexer, batch->keys[i], at, len, len > GRAM || !repeats_alone(batch, i))) {
            add_longer_keys(indexer, &longer, at, len);
        }
    }
    if (longer.count) {
        index_keys(indexer, &longer, len + KEY_GROWTH);
    }
}

/* Empties the list. */
static void index_keys(const struct indexer *indexer, struct key_batch *batch, size_t len) {
    size_t count = batch->count;
    uint32_t first = entry_for(indexer, (size_t)(batch->block - indexer->chunk->text));
    if (len == GRAM) { /* compiled by itself, being nearly all of the work */
        push_keys(indexer->tier->index, batch, GRAM, first);
    } else {
        push_keys(indexer->tier->index, batch, len, first);
    }
    count_entries(indexer, count - batch->count);
    work_charge(indexer->chunk->reads->allowance,
                count * PRICE_PROBE + batch->count * PRICE_LOOKUP);
    if (batch->count) {
        index_other_keys(indexer, batch, len);
    }
    batch->count = 0;
}

/* One entry for each short chunk and each link hash, at its newest offset: that is forgotten last.
 */
static void index_exact(const struct indexer *indexer, struct location exact) {
    struct slice bytes = location_exact(exact);
    enter(indexer, exact_key(bytes, indexer->seed),
          tier_find_exact(indexer->tier, bytes, indexer->seed), entry_for(indexer, exact.at));
}

bool index_chunk(struct read_tier *tier, struct read_chunk *chunk, uint64_t seed) {
    const struct indexer indexer = {tier, chunk, seed};
    struct slice text = chunk_text(chunk);
    struct key_batch grams;
    for (size_t start = 0; text.len >= WINDOW && start < text.len && has_room(&indexer);
         start += SAMPLE_BLOCK) {
        key_batch_sample(&grams, text, start, seed);
        index_keys(&indexer, &grams, GRAM);
    }
    for (struct location exact = first_exact(chunk); exact.at < chunk->size && has_room(&indexer);
         exact = next_exact(exact)) {
        index_exact(&indexer, exact);
    }
    return has_room(&indexer);
}

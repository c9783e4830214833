#include "indexer.h"

#include "cores.h"

/* Most cores that repeat do so just once or twice. Spare entries for those cost less than looking
 * at their older places, which have long left the cache. */
enum { MOST_COPIES = 3 };

struct indexer {
    struct shelf *shelf;
    struct passage *passage;
    uint64_t seed;
};

static uint32_t entry_for(const struct indexer *indexer, size_t at) {
    return entry_make(indexer->passage->place + at);
}

static bool has_room(const struct indexer *indexer) {
    return !gram_is_crowded(&indexer->shelf->index, indexer->shelf->entries);
}

static void count_entries(const struct indexer *indexer, size_t count) {
    indexer->passage->entries += (uint32_t)count;
    indexer->shelf->entries += count;
}

/* Adds the entry, or puts it in the place of `older`. An earlier passage keeps the count of what it
 * loses so, which spares a visit to it. */
static void enter(const struct indexer *indexer, uint64_t key, uint32_t *older, uint32_t entry) {
    count_entries(indexer, !older || *older < entry_for(indexer, 0));
    if (older) {
        gram_replace(&indexer->shelf->index, key, older, entry);
    } else {
        gram_add(&indexer->shelf->index, key, entry);
    }
}

/* Whether each window around the older core is also one around the newer. */
static bool is_covered_by(struct location older, struct location newer, size_t len) {
    size_t before = size_min(older.at, WINDOW - len);
    struct slice around =
        location_text((struct location){older.passage, older.at - before}, before + WINDOW);
    return newer.at >= before &&
           slice_equal(around, location_text((struct location){newer.passage, newer.at - before},
                                             around.len));
}

/* An entry that the core at `at` could stand in for, or NULL. */
static uint32_t *find_covered(const struct indexer *indexer, uint64_t key, size_t at, size_t len) {
    struct gram_cursor cursor = gram_find(&indexer->shelf->index, key);
    uint32_t *entry;
    while ((entry = gram_next(&indexer->shelf->index, &cursor)) &&
           !is_covered_by(shelf_locate(indexer->shelf, *entry),
                          (struct location){indexer->passage, at}, len)) {
    }
    return entry;
}

/* Text that was read before repeats in one core after another. A core that repeats by itself has
 * other neighbours now, which is known without a look at its older places. */
static bool repeats_alone(const struct cores *cores, size_t i) {
    return (i == 0 || cores->offsets[i] - cores->offsets[i - 1] > GRAMS_IN_WINDOW) &&
           (i + 1 == cores->count || cores->offsets[i + 1] - cores->offsets[i] > GRAMS_IN_WINDOW);
}

/* Returns false if the core is common, and has only been marked as that. */
static bool index_core(const struct indexer *indexer, uint64_t key, size_t at, size_t len,
                       bool may_be_covered) {
    const struct gram_index *index = &indexer->shelf->index;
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

/* Enters the cores that their home bucket alone settles, which are nearly all, and leaves the
 * others in the list. `first` is the entry for the start of the block. */
static ALWAYS_INLINE void push_cores(struct gram_index index, struct cores *cores, size_t len,
                                     uint32_t first) {
    const struct pass pass = pass_start(cores, len, gram_spread(&index));
    size_t left = 0;
    for (size_t i = 0; i < pass.count; i++) {
        uint64_t key = pass_key(&pass, i);
        struct gram_bucket *home = spread_home(pass.table, key);
        if (gram_last_is_dead(&index, home) && !has_most_copies(gram_slots(home, key))) {
            gram_push(home, key, first + entry_make((size_t)cores->offsets[i]));
        } else {
            prefetch(home + 1);
            cores->keys[left] = key;
            cores->offsets[left++] = cores->offsets[i];
        }
    }
    cores->count = left;
}

static void index_cores(const struct indexer *indexer, struct cores *cores, size_t len);

static void add_longer_cores(const struct indexer *indexer, struct cores *longer, size_t at,
                             size_t len) {
    size_t start = (size_t)(longer->block - indexer->passage->text);
    for (size_t before = 0; before <= size_min(CORE_GROWTH, at); before += longer_core_step(len)) {
        if (longer->count == SAMPLE_BLOCK) {
            index_cores(indexer, longer, len + CORE_GROWTH);
        }
        if (at - before + len + CORE_GROWTH <= indexer->passage->len) {
            longer->offsets[longer->count++] = (int16_t)(at - before - start);
        }
    }
}

/* One by one, for those that push_cores() left. */
static void index_other_cores(const struct indexer *indexer, const struct cores *cores,
                              size_t len) {
    struct cores longer;
    longer.block = cores->block;
    longer.seed = cores->seed;
    longer.count = 0;
    for (size_t i = 0; i < cores->count && has_room(indexer); i++) {
        size_t at = (size_t)(cores->block + cores->offsets[i] - indexer->passage->text);
        if (!index_core(indexer, cores->keys[i], at, len, len > GRAM || !repeats_alone(cores, i))) {
            add_longer_cores(indexer, &longer, at, len);
        }
    }
    if (longer.count) {
        index_cores(indexer, &longer, len + CORE_GROWTH);
    }
}

/* Empties the list. */
static void index_cores(const struct indexer *indexer, struct cores *cores, size_t len) {
    size_t count = cores->count;
    uint32_t first = entry_for(indexer, (size_t)(cores->block - indexer->passage->text));
    if (len == GRAM) { /* compiled by itself, being nearly all of the work */
        push_cores(indexer->shelf->index, cores, GRAM, first);
    } else {
        push_cores(indexer->shelf->index, cores, len, first);
    }
    count_entries(indexer, count - cores->count);
    if (cores->count) {
        index_other_cores(indexer, cores, len);
    }
    cores->count = 0;
}

/* One entry for each short passage and each mark, at its newest place: that is forgotten last. */
static void index_whole(const struct indexer *indexer, struct location whole) {
    struct slice bytes = location_whole(whole);
    enter(indexer, key_of_whole(bytes, indexer->seed),
          shelf_find_whole(indexer->shelf, bytes, indexer->seed), entry_for(indexer, whole.at));
}

bool index_passage(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    const struct indexer indexer = {shelf, passage, seed};
    struct slice text = passage_text(passage);
    struct cores grams;
    byteset_add_all(&shelf->alphabet, text);
    for (size_t start = 0; text.len >= WINDOW && start < text.len && has_room(&indexer);
         start += SAMPLE_BLOCK) {
        cores_sample(&grams, text, start, seed);
        index_cores(&indexer, &grams, GRAM);
    }
    for (struct location whole = first_whole(passage);
         whole.at < passage->size && has_room(&indexer); whole = next_whole(whole)) {
        index_whole(&indexer, whole);
    }
    return has_room(&indexer);
}

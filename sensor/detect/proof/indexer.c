#include "indexer.h"

#include "keys.h"

/* Most grams that repeat do so once or twice. Spare entries for those cost less than looking at
 * their older places, which have long left the cache. */
enum { MOST_COPIES = 4 };

static uint32_t entry_for(struct location location) {
    return entry_make(location.passage->place + location.at);
}

static bool has_room(const struct shelf *shelf, size_t extra) {
    return !gram_is_crowded(&shelf->index, shelf->entries + extra);
}

static void count_entries(struct shelf *shelf, struct passage *passage, size_t count) {
    passage->entries += (uint32_t)count;
    shelf->entries += count;
}

static void add_entry(struct shelf *shelf, uint64_t key, struct location location) {
    gram_add(&shelf->index, key, entry_for(location));
    count_entries(shelf, location.passage, 1);
}

static void move_entry(struct shelf *shelf, uint64_t key, uint32_t *entry, struct location from,
                       struct location to) {
    from.passage->entries--;
    to.passage->entries++;
    gram_replace(&shelf->index, key, entry, entry_for(to) | (*entry & ENTRY_FLAG));
}

/* One entry for each text, at its newest place: that is forgotten last. A `len` of WINDOW takes
 * the whole of a short passage. */
static void index_once(struct shelf *shelf, uint64_t key, struct location location, size_t len,
                       struct slice (*read)(struct location, size_t)) {
    struct gram_cursor cursor = gram_find(&shelf->index, key);
    for (uint32_t *entry; (entry = gram_next(&shelf->index, &cursor));) {
        struct location other = shelf_locate(shelf, *entry);
        if (slice_equal(read(other, len), read(location, len))) {
            if (*entry < entry_for(location)) {
                move_entry(shelf, key, entry, other, location);
            }
            return;
        }
    }
    add_entry(shelf, key, location);
}

static void index_windows_around(struct shelf *shelf, struct location gram, uint64_t seed) {
    uint64_t keys[GRAMS_IN_WINDOW];
    size_t first = size_less(gram.at, NEIGHBOURS);
    size_t count = size_less(size_min(gram.at + WINDOW, gram.passage->len) + 1, first + WINDOW);
    for (size_t i = 0; i < count; i++) {
        struct location window = {gram.passage, first + i};
        keys[i] = key_of_text(location_text(window, WINDOW), KEY_WINDOW, seed);
        __builtin_prefetch(gram_home(&shelf->index, keys[i]));
    }
    for (size_t i = 0; i < count; i++) {
        index_once(shelf, keys[i], (struct location){gram.passage, first + i}, WINDOW,
                   location_text);
    }
}

/* Whether each window around the older gram is also one around the newer. */
static bool is_covered_by(struct location older, struct location newer) {
    size_t before = size_min(older.at, NEIGHBOURS);
    struct slice around =
        location_text((struct location){older.passage, older.at - before}, before + WINDOW);
    return newer.at >= before &&
           slice_equal(around, location_text((struct location){newer.passage, newer.at - before},
                                             around.len));
}

/* The entry may be another gram's, with the same tag. A search for that gram still finds the
 * entry, and follows its flag. */
static void take_over(struct shelf *shelf, uint64_t key, uint32_t *entry, struct location newer,
                      uint64_t seed) {
    struct location older = shelf_locate(shelf, *entry);
    move_entry(shelf, key, entry, older, newer);
    if (!is_covered_by(older, newer)) {
        *entry |= ENTRY_FLAG;
        index_windows_around(shelf, older, seed);
    }
}

static void index_gram(struct shelf *shelf, uint64_t key, struct location location, uint64_t seed) {
    struct gram_cursor cursor = gram_find(&shelf->index, key);
    uint32_t *oldest = NULL;
    size_t copies = 0;
    for (uint32_t *entry; (entry = gram_next(&shelf->index, &cursor)); copies++) {
        oldest = !oldest || *entry < *oldest ? entry : oldest;
    }
    if (copies < MOST_COPIES) {
        add_entry(shelf, key, location);
    } else {
        take_over(shelf, key, oldest, location, seed);
    }
}

static bool has_most_copies(unsigned slots) {
    for (int i = 1; i < MOST_COPIES; i++) {
        slots &= slots - 1;
    }
    return slots != 0;
}

/* Adds the samples that their home bucket alone settles, which are nearly all. The others move to
 * the front of the list; returns how many they are. */
static size_t push_samples(struct gram_index index, struct samples *samples, size_t first_place) {
    size_t left = 0;
    samples_fetch_first(samples, &index);
    for (size_t i = 0; i < samples->count; i++) {
        struct gram_bucket *home = samples_home(samples, &index, i);
        uint64_t key = samples->keys[i];
        if (gram_last_is_dead(&index, home) && !has_most_copies(gram_slots(home, key))) {
            gram_push(home, key, entry_make(first_place + samples->offsets[i]));
        } else {
            __builtin_prefetch(home + 1);
            samples->keys[left] = key;
            samples->offsets[left++] = samples->offsets[i];
        }
    }
    return left;
}

static bool index_block(struct shelf *shelf, struct passage *passage, size_t start, uint64_t seed) {
    struct samples samples;
    samples_take(&samples, passage_text(passage), start, seed);
    size_t left = push_samples(shelf->index, &samples, passage->place + start);
    count_entries(shelf, passage, samples.count - left);
    for (size_t i = 0; i < left && has_room(shelf, 0); i++) {
        index_gram(shelf, samples.keys[i], (struct location){passage, start + samples.offsets[i]},
                   seed);
    }
    return has_room(shelf, 0);
}

static bool index_marks(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    for (size_t at = passage->len; at < passage->size && has_room(shelf, 0); at += MARK_SIZE) {
        struct location mark = {passage, at};
        index_once(shelf, key_of_text(location_bytes(mark, MARK_SIZE), KEY_MARK, seed), mark,
                   MARK_SIZE, location_bytes);
    }
    return has_room(shelf, 0);
}

bool index_passage(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    struct slice text = passage_text(passage);
    byteset_add_all(&shelf->alphabet, text);
    if (text.len < WINDOW) {
        index_once(shelf, key_of_text(text, KEY_SHORT, seed), (struct location){passage, 0}, WINDOW,
                   location_text);
    }
    for (size_t start = 0; text.len >= WINDOW && start + GRAM <= text.len; start += SAMPLE_BLOCK) {
        if (!index_block(shelf, passage, start, seed)) {
            return false;
        }
    }
    return index_marks(shelf, passage, seed);
}

#include "memory.h"

#include "egret/buffer.h"
#include "keys.h"

/* The passage's own fields, its origin, and the allocator's share. */
enum { PASSAGE_OVERHEAD = 320 };

static struct shelved *shelf_slot(const struct shelf *shelf, size_t position) {
    return &shelf->ring[(shelf->head + position) & (shelf->capacity - 1)];
}

static struct passage *shelf_at(const struct shelf *shelf, size_t position) {
    return shelf_slot(shelf, position)->passage;
}

static void shelf_append(struct shelf *shelf, struct passage *passage) {
    if (shelf->count == shelf->capacity) {
        size_t capacity = size_max(shelf->capacity * 2, 4);
        struct shelved *ring = allocate(capacity * sizeof *ring);
        for (size_t i = 0; i < shelf->count; i++) {
            ring[i] = *shelf_slot(shelf, i);
        }
        free(shelf->ring);
        shelf->ring = ring;
        shelf->capacity = capacity;
        shelf->head = 0;
    }
    *shelf_slot(shelf, shelf->count++) = (struct shelved){passage, passage->place};
    shelf->text_bytes += passage->len;
}

struct location memory_locate(const struct memory *memory, uint32_t place) {
    const struct shelf *shelf = &memory->shelves[place_tier(place)];
    uint32_t distance = place_distance(&memory->index, place);
    size_t low = 0;
    for (size_t span = shelf->count; span > 1; span -= span / 2) {
        low += place_distance(&memory->index, shelf_slot(shelf, low + span / 2)->place) <= distance
                   ? span / 2
                   : 0;
    }
    const struct shelved *found = shelf_slot(shelf, low);
    return (struct location){found->passage,
                             distance - place_distance(&memory->index, found->place)};
}

static uint32_t place_of(struct location location) {
    return place_make(place_tier(location.passage->place), location.passage->place + location.at);
}

static void count_entries(struct passage *passage, size_t count) {
    passage->entries += (uint32_t)count;
    passage->memory->shelves[place_tier(passage->place)].entries += count;
}

static void reserve(struct memory *memory, size_t extra) {
    if (extra && !gram_is_crowded(&memory->index, extra)) {
        return;
    }
    size_t live = 0;
    for (size_t tier = 0; tier < TIER_COUNT; tier++) {
        live += memory->shelves[tier].entries;
    }
    gram_reserve(&memory->index, live, extra);
}

static void move_entry(uint32_t *entry, struct location from, struct location to) {
    from.passage->entries--;
    to.passage->entries++;
    *entry = place_of(to) | (*entry & PLACE_FLAG);
}

/* One entry in a tier for each text of `len` bytes, at its newest place: that is forgotten last. */
static void index_once(struct memory *memory, uint32_t key, struct location location, size_t len) {
    struct gram_index *index = &memory->index;
    uint32_t place = place_of(location);
    struct gram_cursor cursor = gram_find(index, key);
    for (uint32_t *entry; (entry = gram_next(index, &cursor));) {
        struct location other = memory_locate(memory, *entry);
        if (place_tier(*entry) == place_tier(place) &&
            slice_equal(location_text(other, len), location_text(location, len))) {
            if (place_distance(index, *entry) < place_distance(index, place)) {
                move_entry(entry, other, location);
            }
            return;
        }
    }
    gram_add(index, &cursor, place);
    count_entries(location.passage, 1);
}

static void index_windows_around(struct memory *memory, struct location gram) {
    uint32_t keys[GRAMS_IN_WINDOW];
    size_t first = size_less(gram.at, NEIGHBOURS);
    size_t count = 0;
    for (; first + count <= gram.at && first + count + WINDOW <= gram.passage->len; count++) {
        keys[count] = key_of_text(
            memory, location_text((struct location){gram.passage, first + count}, WINDOW));
        __builtin_prefetch(gram_home(&memory->index, keys[count]));
        __builtin_prefetch(gram_home(&memory->index, keys[count]) + 1);
    }
    for (size_t i = 0; i < count; i++) {
        index_once(memory, keys[i], (struct location){gram.passage, first + i}, WINDOW);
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

static void take_over(struct memory *memory, uint32_t *entry, struct location newer) {
    struct location older = memory_locate(memory, *entry);
    move_entry(entry, older, newer);
    if (!is_covered_by(older, newer)) {
        *entry |= PLACE_FLAG;

        index_windows_around(memory, older);
    }
}

static void index_gram(struct memory *memory, uint32_t key, struct location location) {
    reserve(memory, GRAMS_IN_WINDOW);
    struct gram_cursor cursor = gram_find(&memory->index, key);
    for (uint32_t *entry; (entry = gram_next(&memory->index, &cursor));) {
        if (place_tier(*entry) == place_tier(location.passage->place)) {
            take_over(memory, entry, location);
            return;
        }
    }
    gram_add(&memory->index, &cursor, place_of(location));
    count_entries(location.passage, 1);
}

static void index_block(struct memory *memory, struct passage *passage, size_t start) {
    struct samples samples;
    enum tier tier = place_tier(passage->place);
    size_t first = passage->place;
    size_t deferred = 0;
    size_t used = 0;
    samples.count = sample_block(passage_text(passage), start, samples.offsets);
    reserve(memory, samples.count + 1);
    const struct gram_index index =
        memory->index; /* a copy, which stores to buckets cannot alias */
    samples_hash(&samples, memory, passage_text(passage));
    for (size_t i = 0; i < samples.count; i++) {
        struct gram_bucket *home = samples_bucket(&samples, &index, i);
        if (!samples_defer(&samples, i, &deferred, home)) {
            used += gram_put(&index, home, tier, samples.keys[i],
                             place_make(tier, first + samples.offsets[i]));
        }
    }
    memory->index.used += used;
    count_entries(passage, samples.count - deferred);
    for (size_t i = 0; i < deferred; i++) {
        index_gram(memory, samples.keys[i], (struct location){passage, samples.offsets[i]});
    }
}

static void index_grams(struct memory *memory, struct passage *passage) {
    reserve(memory, passage->len / 4);
    for (size_t start = 0; start + GRAM <= passage->len; start += SAMPLE_BLOCK) {

        index_block(memory, passage, start);
    }
}

static void index_short(struct memory *memory, struct passage *passage) {
    size_t bit = short_start_bit(passage->text);
    memory->short_starts[bit / 64] |= (uint64_t)1 << bit % 64;
    memory->short_lengths |= 1U << (passage->len - GRAM);
    memory->short_count++;
    reserve(memory, 1);
    index_once(memory, key_of_text(memory, passage_text(passage)), (struct location){passage, 0},
               passage->len);
}

static bool holds_control_byte(struct slice text) {
    bool holds = gram_has_control_byte(slice_last(text, GRAM).data);
    for (size_t at = 0; at + GRAM < text.len; at += GRAM) {
        holds |= gram_has_control_byte(text.data + at);
    }
    return holds;
}

struct passage *memory_add(struct memory *memory, enum tier tier, struct slice text) {
    struct gram_index *index = &memory->index;
    struct passage *passage = reallocate(NULL, sizeof *passage + text.len);
    *passage = (struct passage){
        .memory = memory,
        .place = place_make(tier, (size_t)index->live[tier].first + index->live[tier].len),
        .len = text.len};
    memcpy(passage->text, text.data, text.len);
    shelf_append(&memory->shelves[tier], passage);
    index->live[tier].len += (uint32_t)text.len;
    memory->passage_count++;
    passage->is_binary = holds_control_byte(text);
    memory->binary_count += passage->is_binary;
    (text.len < WINDOW ? index_short : index_grams)(memory, passage);
    return passage;
}

void memory_add_mark(struct passage *passage, uint64_t hash) {
    reserve(passage->memory, 1);
    index_once(passage->memory, key_of_hash(hash), (struct location){passage, 0}, 0);
}

bool memory_has_mark(const struct memory *memory, uint64_t hash) {
    if (!memory->passage_count) {
        return false;
    }
    struct gram_cursor cursor = gram_find(&memory->index, key_of_hash(hash));
    return gram_next(&memory->index, &cursor) != NULL;
}

struct passage *memory_oldest(const struct memory *memory, enum tier tier) {
    return memory->shelves[tier].count ? shelf_at(&memory->shelves[tier], 0) : NULL;
}

static void drop_oldest(struct memory *memory, enum tier tier) {
    struct shelf *shelf = &memory->shelves[tier];
    struct passage *passage = shelf_at(shelf, 0);
    shelf->head++;
    shelf->text_bytes -= passage->len;
    shelf->entries -= passage->entries;
    if (--shelf->count == 0) {
        free(shelf->ring);
        *shelf = (struct shelf){0};
    }
    memory->passage_count--;
    memory->binary_count -= passage->is_binary;
    memory->index.live[tier].first += (uint32_t)passage->len;
    memory->index.live[tier].len -= (uint32_t)passage->len;
    if (passage->len < WINDOW && --memory->short_count == 0) {
        memory->short_lengths = 0;
        memset(memory->short_starts, 0, sizeof memory->short_starts);
    }
    timer_stop(&passage->expiry);
    origin_release(passage->origin);
    explicit_bzero(passage->text, passage->len);
    free(passage);
}

void memory_forget_oldest(struct memory *memory, enum tier tier) {
    uint32_t first = memory->index.live[tier].first;
    drop_oldest(memory, tier);
    if (!memory->passage_count) {
        gram_index_free(&memory->index);
    } else if ((first ^ memory->index.live[tier].first) >= PLACE_FLAG / 2) {
        gram_rebuild(&memory->index,
                     memory->index.bucket_count); /* before dead places wrap into life */
    } else {
        reserve(memory, 0);
    }
}

void memory_clear(struct memory *memory) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        while (memory->shelves[tier].count) {
            drop_oldest(memory, tier);
        }
    }
    gram_index_free(&memory->index);
}

size_t memory_cost(const struct memory *memory, enum tier lowest) {
    size_t cost = 0;
    for (enum tier tier = lowest; tier < TIER_COUNT; tier++) {
        const struct shelf *shelf = &memory->shelves[tier];
        cost +=
            shelf->text_bytes + shelf->entries * GRAM_ENTRY_COST + shelf->count * PASSAGE_OVERHEAD;
    }
    return cost;
}

#include "shelf.h"

#include "egret/buffer.h"
#include "indexer.h"

/* Beyond this, a scan for a gram takes too long, and an index made at once could be too large. */
#define MOST_SIFTED (512 * KIB)

static void grow_ring(struct shelf *shelf) {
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

static uint32_t likely_entries(const struct passage *passage) {
    return (uint32_t)(passage->size / BYTES_PER_SAMPLE + 1);
}

static void add_to_sifter(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    passage->entries = likely_entries(passage);
    shelf->entries += passage->entries;
    sifter_add(shelf, seed);
}

/* Text that needs few entries counts as if it needed the usual number. Its cost is then the same
 * with and without an index, and known before it is entered. */
static bool enter_in_index(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    bool fits = index_passage(shelf, passage, seed);
    size_t unused = size_less(likely_entries(passage), passage->entries);
    passage->entries += (uint32_t)unused;
    shelf->entries += unused;
    return fits && !gram_is_crowded(&shelf->index, shelf->entries);
}

/* Numbers the places from 1 again. */
static void renumber(struct shelf *shelf) {
    size_t place = 1;
    for (size_t i = 0; i < shelf->count; i++) {
        struct shelved *slot = shelf_slot(shelf, i);
        slot->place = slot->passage->place = (uint32_t)place;
        slot->passage->entries = 0;
        place += slot->passage->size;
    }
}

/* An entry keeps too little of its hash to be moved, so a new table is filled from the text.
 * `entries` is a guess. */
static void renew_index(struct shelf *shelf, size_t entries, uint64_t seed) {
    sifter_free(&shelf->sifter);
    for (bool fits = false; !fits; entries = size_max(entries * 2, 64)) {
        gram_index_reset(&shelf->index, entries);
        renumber(shelf);
        shelf->entries = 0;
        shelf->alphabet = (struct byteset){0};
        fits = true;
        for (size_t i = 0; i < shelf->count && fits; i++) {
            fits = enter_in_index(shelf, shelf_slot(shelf, i)->passage, seed);
        }
    }
}

static void add_to_index(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    size_t end = entry_place(shelf->index.oldest) + shelf->size;
    size_t entries = shelf->entries + likely_entries(passage);
    shelf_slot(shelf, shelf->count - 1)->place = passage->place = (uint32_t)(end - passage->size);
    if (end >= LAST_PLACE || gram_is_crowded(&shelf->index, entries) ||
        !enter_in_index(shelf, passage, seed)) {
        renew_index(shelf, size_max(entries, shelf->entries), seed);
    }
}

void shelf_add(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    if (shelf->count) {
        prefetch_bytes(shelf_slot(shelf, 0)->passage,
                       sizeof *passage); /* it may soon have to make room */
    }
    if (shelf->count == shelf->capacity) {
        grow_ring(shelf);
    }
    shelf_slot(shelf, shelf->count++)->passage = passage;
    shelf->size += passage->size;
    shelf->attached += passage->attached;
    if (shelf_is_indexed(shelf)) {
        add_to_index(shelf, passage, seed);
    } else if (shelf->size > MOST_SIFTED) {
        renew_index(shelf, shelf->entries + likely_entries(passage), seed);
    } else {
        add_to_sifter(shelf, passage, seed);
    }
}

struct passage *shelf_take(struct shelf *shelf) {
    struct passage *passage = shelf_slot(shelf, 0)->passage;
    shelf->head++;
    shelf->size -= passage->size;
    shelf->attached -= passage->attached;
    shelf->entries -= passage->entries;
    shelf->index.oldest += entry_make(passage->size);
    sifter_take(&shelf->sifter);
    if (--shelf->count == 0) {
        sifter_free(&shelf->sifter);
        gram_index_free(&shelf->index);
        free(shelf->ring);
        *shelf = (struct shelf){0};
    }
    return passage;
}

void shelf_shrink(struct shelf *shelf, uint64_t seed) {
    if (!shelf_is_indexed(shelf)) {
        sifter_shrink(shelf, seed);
    } else if (gram_is_oversized(&shelf->index, shelf->entries)) {
        renew_index(shelf, shelf->entries, seed);
    }
}

bool shelf_prepare_for(struct shelf *shelf, struct cores *grams) {
    if (!shelf_is_indexed(shelf) && !sifter_lacks_grams(shelf, grams)) {
        renew_index(shelf, shelf->entries, grams->seed);
    }
    return shelf_is_indexed(shelf);
}

struct location shelf_locate(const struct shelf *shelf, uint32_t entry) {
    uint32_t place = entry_place(entry);
    size_t low = 0;
    for (size_t span = shelf->count; span > 1; span -= span / 2) {
        low += shelf_slot(shelf, low + span / 2)->place <= place ? span / 2 : 0;
    }
    const struct shelved *found = shelf_slot(shelf, low);
    return (struct location){found->passage, place - found->place};
}

uint32_t *shelf_find_whole(struct shelf *shelf, struct slice bytes, uint64_t seed) {
    uint64_t key = key_of_whole(bytes, seed);
    if (!shelf_is_indexed(shelf)) {
        if (sifter_lacks_whole(shelf, key, bytes)) {
            return NULL;
        }
        renew_index(shelf, shelf->entries, seed);
    }
    struct gram_cursor cursor = gram_find(&shelf->index, key);
    uint32_t *entry;
    while ((entry = gram_next(&shelf->index, &cursor)) &&
           !slice_equal(location_whole(shelf_locate(shelf, *entry)), bytes)) {
    }
    return entry;
}

#include "shelf.h"

#include "egret/buffer.h"
#include "indexer.h"
#include "sample.h"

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
static void reindex(struct shelf *shelf, size_t entries, uint64_t seed) {
    for (bool fits = false; !fits; entries = size_max(entries * 2, 64)) {
        gram_index_reset(&shelf->index, entries);
        renumber(shelf);
        shelf->entries = 0;
        shelf->alphabet = (struct byteset){0};
        fits = true;
        for (size_t i = 0; i < shelf->count && fits; i++) {
            fits = index_passage(shelf, shelf_slot(shelf, i)->passage, seed);
        }
    }
}

void shelf_add(struct shelf *shelf, struct passage *passage, uint64_t seed) {
    size_t place = entry_place(shelf->index.oldest) + shelf->size;
    size_t entries = shelf->entries + passage->size / BYTES_PER_SAMPLE + 1;
    if (shelf->count == shelf->capacity) {
        grow_ring(shelf);
    }
    passage->place = (uint32_t)place;
    *shelf_slot(shelf, shelf->count++) = (struct shelved){passage, passage->place};
    shelf->size += passage->size;
    if (place + passage->size >= LAST_PLACE || gram_is_crowded(&shelf->index, entries) ||
        !index_passage(shelf, passage, seed)) {
        reindex(shelf, size_max(entries, shelf->entries), seed);
    }
}

struct passage *shelf_take(struct shelf *shelf) {
    struct passage *passage = shelf_slot(shelf, 0)->passage;
    shelf->head++;
    shelf->size -= passage->size;
    shelf->entries -= passage->entries;
    shelf->index.oldest += entry_make(passage->size);
    if (--shelf->count == 0) {
        gram_index_free(&shelf->index);
        free(shelf->ring);
        *shelf = (struct shelf){0};
    }
    return passage;
}

void shelf_shrink(struct shelf *shelf, uint64_t seed) {
    if (gram_is_oversized(&shelf->index, shelf->entries)) {
        reindex(shelf, shelf->entries, seed);
    }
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

uint32_t *shelf_find_whole(const struct shelf *shelf, uint64_t key, struct slice bytes) {
    struct gram_cursor cursor = gram_find(&shelf->index, key);
    uint32_t *entry;
    while ((entry = gram_next(&shelf->index, &cursor)) &&
           !slice_equal(location_whole(shelf_locate(shelf, *entry)), bytes)) {
    }
    return entry;
}

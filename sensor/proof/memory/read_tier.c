#include "read_tier.h"

#include "agent_reads.h"
#include "base/buffer.h"
#include "base/shortcuts.h"
#include "indexer.h"

/* Beyond this, a scan for a gram takes too long, and an index made at once could be too large. */
#define MOST_UNINDEXED (512 * KIB)
#define LEAST_WORTH_DROPPING (8 * KIB)
#define MOST_WAITING_BYTES (256 * KIB)
enum {
    MOST_WAITING = 32,
};

static void grow_ring(struct read_tier *tier) {
    size_t capacity = size_max(tier->capacity * 2, 4);
    struct tier_slot *ring = allocate(capacity * sizeof *ring);
    for (size_t i = 0; i < tier->count; i++) {
        ring[i] = *tier_slot(tier, i);
    }
    free(tier->ring);
    tier->ring = ring;
    tier->capacity = capacity;
    tier->head = 0;
}

static uint32_t likely_entries(const struct read_chunk *chunk) {
    return (uint32_t)(chunk->size / BYTES_PER_SAMPLE + 1);
}

/* Text that needs few entries counts as if it needed the usual number. Its cost is then known
 * before it is entered. */
static bool enter_in_index(struct read_tier *tier, struct read_chunk *chunk, uint64_t seed) {
    bool fits = index_chunk(tier, chunk, seed);
    size_t unused = size_less(likely_entries(chunk), chunk->entries);
    chunk->entries += (uint32_t)unused;
    tier->entries += unused;
    return fits && !gram_is_crowded(&tier->index, tier->entries);
}

/* Numbers the offsets from 1 again. */
static void renumber(struct read_tier *tier) {
    size_t offset = 1;
    for (size_t i = 0; i < tier->count; i++) {
        struct tier_slot *slot = tier_slot(tier, i);
        slot->offset = slot->chunk->offset = (uint32_t)offset;
        slot->chunk->entries = 0;
        offset += slot->chunk->size;
    }
}

/* An entry keeps too little of its hash to be moved, so a new table is filled from the text.
 * `entries` is a guess. */
static void renew_index(struct read_tier *tier, size_t entries, uint64_t seed) {
    groups_free(&tier->groups);
    tier->waiting = tier->waiting_size = 0;
    for (bool fits = false; !fits; entries = size_max(entries * 2, 64)) {
        gram_index_reset(&tier->index, entries);
        renumber(tier);
        tier->entries = 0;
        fits = true;
        for (size_t i = 0; i < tier->count && fits; i++) {
            fits = enter_in_index(tier, tier_slot(tier, i)->chunk, seed);
        }
    }
}

/* From the chunk at `first` on, which hold the last `size` bytes. False if the index is too small.
 */
static bool add_to_index(struct read_tier *tier, size_t first, size_t size, uint64_t seed) {
    size_t offset = entry_offset(tier->index.oldest) + tier->size - size;
    if (offset + size >= LAST_OFFSET || gram_is_crowded(&tier->index, tier->entries)) {
        return false;
    }
    for (size_t i = first; i < tier->count; i++) {
        struct tier_slot *slot = tier_slot(tier, i);
        slot->offset = slot->chunk->offset = (uint32_t)offset;
        offset += slot->chunk->size;
    }
    bool fits = true;
    for (size_t i = first; i < tier->count && fits; i++) {
        struct read_chunk *chunk = tier_slot(tier, i)->chunk;
        tier->entries -= chunk->entries;
        chunk->entries = 0;
        fits = enter_in_index(tier, chunk, seed);
    }
    return fits;
}

static void enter_waiting(struct read_tier *tier, uint64_t seed) {
    size_t first = tier->count - tier->waiting;
    size_t size = tier->waiting_size;
    if (!tier->waiting) {
        return;
    }
    tier->waiting = tier->waiting_size = 0;
    if (tier_is_indexed(tier) ? !add_to_index(tier, first, size, seed)
                              : tier->size > MOST_UNINDEXED || !takes_shortcut(SHORTCUT_FILTERS)) {
        renew_index(tier, tier->entries, seed);
    }
    for (size_t i = first; i < tier->count && !tier_is_indexed(tier); i++) {
        groups_add(tier, tier_slot(tier, i)->chunk, seed);
    }
}

void tier_add(struct read_tier *tier, struct read_chunk *chunk, uint64_t seed) {
    if (tier->count) {
        prefetch_bytes(tier_slot(tier, 0)->chunk,
                       sizeof *chunk); /* it may soon have to make room */
    }
    if (tier->count == tier->capacity) {
        grow_ring(tier);
    }
    tier_slot(tier, tier->count++)->chunk = chunk;
    tier->size += chunk->size;
    tier->attached += chunk->attached;
    tier->entries += chunk->entries = likely_entries(chunk);
    tier->waiting_size += chunk->size;
    byteset_add_all(&tier->alphabet, chunk_text(chunk));
    if (!takes_shortcut(SHORTCUT_ALPHABETS)) {
        memset(&tier->alphabet, 0xff, sizeof tier->alphabet);
    }
    if (++tier->waiting > MOST_WAITING || tier->waiting_size > MOST_WAITING_BYTES ||
        !takes_shortcut(SHORTCUT_WAITING)) {
        enter_waiting(tier, seed);
    }
}

struct read_chunk *tier_take(struct read_tier *tier) {
    struct read_chunk *chunk = tier_slot(tier, 0)->chunk;
    tier->head++;
    tier->size -= chunk->size;
    tier->attached -= chunk->attached;
    tier->entries -= chunk->entries;
    if (tier->waiting == tier->count) {
        tier->waiting--;
        tier->waiting_size -= chunk->size;
    } else {
        tier->index.oldest += entry_make(chunk->size);
        groups_take(&tier->groups);
    }
    if (--tier->count == 0) {
        groups_free(&tier->groups);
        gram_index_free(&tier->index);
        free(tier->ring);
        *tier = (struct read_tier){0};
    }
    return chunk;
}

void tier_shrink(struct read_tier *tier, uint64_t seed) {
    if (!tier_is_indexed(tier)) {
        groups_shrink(tier, seed);
    } else if (gram_is_oversized(&tier->index, tier->entries)) {
        renew_index(tier, tier->entries, seed);
    }
}

bool tier_can_drop_index(const struct read_tier *tier) {
    return tier_is_indexed(tier) && tier->size >= LEAST_WORTH_DROPPING &&
           tier->size <= MOST_UNINDEXED;
}

void tier_drop_index(struct read_tier *tier) {
    gram_index_free(&tier->index);
    tier->waiting = tier->count;
    tier->waiting_size = tier->size;
    tier->entries = 0;
    for (size_t i = 0; i < tier->count; i++) {
        struct read_chunk *chunk = tier_slot(tier, i)->chunk;
        tier->entries += chunk->entries = likely_entries(chunk);
    }
}

bool tier_prepare_for(struct read_tier *tier, struct key_batch *grams) {
    enter_waiting(tier, grams->seed);
    if (!tier_is_indexed(tier) && !groups_lack_grams(tier, grams)) {
        renew_index(tier, tier->entries, grams->seed);
    }
    return tier_is_indexed(tier);
}

struct location tier_locate(const struct read_tier *tier, uint32_t entry) {
    uint32_t offset = entry_offset(entry);
    size_t low = 0;
    for (size_t span = tier->count - tier->waiting; span > 1; span -= span / 2) {
        low += tier_slot(tier, low + span / 2)->offset <= offset ? span / 2 : 0;
    }
    const struct tier_slot *found = tier_slot(tier, low);
    return (struct location){found->chunk, offset - found->offset};
}

static uint32_t *find_entered(struct read_tier *tier, struct slice bytes, uint64_t seed) {
    uint64_t key = exact_key(bytes, seed);
    if (!tier_is_indexed(tier)) {
        if (groups_lack_exact(tier, key, bytes)) {
            return NULL;
        }
        renew_index(tier, tier->entries, seed);
    }
    struct gram_cursor cursor = gram_find(&tier->index, key);
    uint32_t *entry;
    while ((entry = gram_next(&tier->index, &cursor)) &&
           !slice_equal(location_exact(tier_locate(tier, *entry)), bytes)) {
    }
    return entry;
}

uint32_t *tier_find_exact(struct read_tier *tier, struct slice bytes, uint64_t seed) {
    enter_waiting(tier, seed);
    return find_entered(tier, bytes, seed);
}

bool tier_holds_link(struct read_tier *tier, struct slice hash, uint64_t seed) {
    for (size_t i = tier->count - tier->waiting; i < tier->count; i++) {
        const struct read_chunk *chunk = tier_slot(tier, i)->chunk;
        work_charge(chunk->reads->allowance, PRICE_STEP + (chunk->size - chunk->len) / 8);
        if (chunk_holds_hash(chunk, hash)) {
            return true;
        }
    }
    return find_entered(tier, hash, seed) != NULL;
}

#include "memory.h"

#include "egret/buffer.h"

/* The passage's own fields, its origin, and the allocator's share. */
enum { PASSAGE_OVERHEAD = 448 };

static void survey_shelves(struct memory *memory) {
    memory->alphabet = (struct byteset){0};
    for (unsigned tiers = memory->tiers; tiers; tiers &= tiers - 1) {
        byteset_join(&memory->alphabet, &memory->shelves[__builtin_ctz(tiers)].alphabet);
    }
}

static void note_short(struct memory *memory, struct slice text) {
    size_t bit = short_start_bit(text.data);
    memory->short_starts[bit / 64] |= (uint64_t)1 << bit % 64;
    memory->short_lengths |= 1U << text.len;
    memory->short_count++;
}

struct passage *memory_add(struct memory *memory, enum tier tier, struct slice text,
                           struct slice marks, size_t attached) {
    struct passage *passage = reallocate(NULL, sizeof *passage + text.len + marks.len + attached);
    *passage = (struct passage){.memory = memory,
                                .tier = tier,
                                .len = text.len,
                                .size = text.len + marks.len,
                                .attached = attached};
    memcpy(passage->text, text.data, text.len);
    memcpy(passage->text + text.len, marks.data, marks.len);
    shelf_add(&memory->shelves[tier], passage, memory->seed);
    memory->tiers |= 1U << tier;
    memory->passage_count++;
    memory->newest = passage;
    memory->has_marks |= marks.len > 0;
    if (text.len < WINDOW) {
        note_short(memory, text);
    }
    survey_shelves(memory);
    return passage;
}

bool memory_has_mark(struct memory *memory, uint64_t mark) {
    struct slice bytes = slice_make(&mark, MARK_SIZE);
    for (unsigned tiers = memory->tiers; tiers; tiers &= tiers - 1) {
        if (shelf_find_whole(&memory->shelves[__builtin_ctz(tiers)], bytes, memory->seed)) {
            return true;
        }
    }
    return false;
}

struct passage *memory_oldest(const struct memory *memory, enum tier tier) {
    const struct shelf *shelf = &memory->shelves[tier];
    return shelf->count ? shelf_slot(shelf, 0)->passage : NULL;
}

static void drop_oldest(struct memory *memory, enum tier tier) {
    struct passage *passage = shelf_take(&memory->shelves[tier]);
    if (!memory->shelves[tier].count) {
        memory->tiers &= ~(1U << tier);
    }
    memory->has_marks &= --memory->passage_count > 0;
    if (passage->len < WINDOW && --memory->short_count == 0) {
        memory->short_lengths = 0;
        memory->shortest_credential = 0;
        memset(memory->short_starts, 0, sizeof memory->short_starts);
    }
    memory->newest = memory->newest == passage ? NULL : memory->newest;
    timer_stop(&passage->expiry);
    origin_release(passage->origin);
    memory->bytes_form_count -= passage->form == FORM_BYTES;
    explicit_bzero(passage->text, passage->size + passage->attached);
    free(passage);
}

void memory_forget_oldest(struct memory *memory, enum tier tier) {
    drop_oldest(memory, tier);
    shelf_shrink(&memory->shelves[tier], memory->seed);
    survey_shelves(memory);
}

void memory_clear(struct memory *memory) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        while (memory->shelves[tier].count) {
            drop_oldest(memory, tier);
        }
    }
    survey_shelves(memory);
}

size_t memory_cost(const struct memory *memory, enum tier lowest) {
    size_t cost = 0;
    for (unsigned tiers = memory->tiers >> lowest << lowest; tiers; tiers &= tiers - 1) {
        const struct shelf *shelf = &memory->shelves[__builtin_ctz(tiers)];
        cost += shelf->size + shelf->attached + shelf->entries * GRAM_ENTRY_COST +
                shelf->count * PASSAGE_OVERHEAD;
    }
    return cost;
}

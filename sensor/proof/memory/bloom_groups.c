#include "bloom_groups.h"

#include "base/buffer.h"
#include "read_tier.h"

/* One lookup in some thousands leads to a scan. The allowance is many times that, so chance
 * does not decide when a tier gets its index; only the same unlucky gram sent again and again uses
 * it up. */
enum { LOOKUPS_PER_SCAN = 100, MOST_SCANS_IN_DEBT = 100 };

/* A read of some kilobytes touches most lines of a filter for this many keys. A large tier takes
 * larger ones, since a search goes through all. */
enum { USUAL_GROUP_KEYS = 4096, GROUPS_IN_LARGE_TIER = 4 };

static void enter(struct bloom_group *group, struct read_chunk *chunk, uint64_t seed) {
    struct slice text = chunk_text(chunk);
    struct key_batch grams;
    group->chunks++;
    for (size_t start = 0; text.len >= WINDOW && start < text.len; start += SAMPLE_BLOCK) {
        key_batch_sample(&grams, text, start, seed);
        bloom_add_grams(&group->bloom, &grams);
    }
    for (struct location exact = first_exact(chunk); exact.at < chunk->size;
         exact = next_exact(exact)) {
        bloom_add(&group->bloom, exact_key(location_exact(exact), seed));
    }
}

static void start_group(struct bloom_groups *groups, size_t keys) {
    struct bloom bloom = bloom_make(keys);
    groups->items = reallocate(groups->items, (groups->count + 1) * sizeof *groups->items);
    groups->items[groups->count++] = (struct bloom_group){bloom};
    groups->size += bloom_size(&bloom);
    groups->room = keys;
}

void groups_add(struct read_tier *tier, struct read_chunk *chunk, uint64_t seed) {
    struct bloom_groups *groups = &tier->groups;
    if (chunk->entries > groups->room) {
        size_t wanted = size_max(USUAL_GROUP_KEYS, tier->entries / GROUPS_IN_LARGE_TIER);
        start_group(groups, size_max(size_min(wanted, tier->entries * 3), chunk->entries));
    }
    groups->room -= chunk->entries;
    enter(&groups->items[groups->count - 1], chunk, seed);
}

void groups_take(struct bloom_groups *groups) {
    if (groups->count && --groups->items[0].chunks == 0) {
        groups->size -= bloom_size(&groups->items[0].bloom);
        bloom_free(&groups->items[0].bloom);
        memmove(groups->items, groups->items + 1, --groups->count * sizeof *groups->items);
        groups->room =
            groups->count ? groups->room : 0; /* waiting chunks may outlast every group */
    }
}

/* The filters stay smaller than the index that the tier is charged for. */
void groups_shrink(struct read_tier *tier, uint64_t seed) {
    struct bloom_groups *groups = &tier->groups;
    if (groups->size <= tier->entries * GRAM_ENTRY_COST + 2 * (size_t)CACHE_LINE) {
        return;
    }
    groups_free(groups);
    start_group(groups, tier->entries);
    groups->room = 0;
    tier->waiting = tier->waiting_size = 0;
    for (size_t i = 0; i < tier->count; i++) {
        enter(groups->items, tier_slot(tier, i)->chunk, seed);
    }
}

void groups_free(struct bloom_groups *groups) {
    for (size_t i = 0; i < groups->count; i++) {
        bloom_free(&groups->items[i].bloom);
    }
    free(groups->items);
    *groups = (struct bloom_groups){0};
}

static bool holds_gram(const struct read_chunk *chunk, struct slice gram) {
    return slice_find(chunk_text(chunk), gram) < chunk->len;
}

static bool holds_exact(const struct read_chunk *chunk, struct slice bytes) {
    return slice_equal(chunk_text(chunk), bytes) || chunk_holds_hash(chunk, bytes);
}

/* Tells what passed a filter by chance. Once the allowance is used up, nothing is said to be
 * lacking. */
static bool scan_lacks(struct read_tier *tier, struct span chunks, struct slice bytes,
                       bool (*holds)(const struct read_chunk *, struct slice)) {
    tier->groups.scan_debt += LOOKUPS_PER_SCAN;
    if (tier->groups.scan_debt > (size_t)MOST_SCANS_IN_DEBT * LOOKUPS_PER_SCAN) {
        return false;
    }
    for (size_t i = chunks.start; i < chunks.end; i++) {
        if (holds(tier_slot(tier, i)->chunk, bytes)) {
            return false;
        }
    }
    return true;
}

static struct span chunks_after(struct span earlier, const struct bloom_group *group) {
    return (struct span){earlier.end, earlier.end + group->chunks};
}

bool groups_lack_exact(struct read_tier *tier, uint64_t key, struct slice bytes) {
    struct bloom_groups *groups = &tier->groups;
    struct span chunks = {0};
    groups->scan_debt = size_less(groups->scan_debt, 1);
    for (size_t i = 0; i < groups->count; i++) {
        chunks = chunks_after(chunks, &groups->items[i]);
        if (bloom_passes(&groups->items[i].bloom, key) &&
            !scan_lacks(tier, chunks, bytes, holds_exact)) {
            return false;
        }
    }
    return true;
}

static bool group_lacks_grams(struct read_tier *tier, size_t group, struct span chunks,
                              const struct key_batch *grams) {
    const struct bloom_groups *groups = &tier->groups;
    const struct bloom *next = &groups->items[size_min(group + 1, groups->count - 1)].bloom;
    sample_list passed;
    size_t count = bloom_test_grams(&groups->items[group].bloom, next, grams, passed);
    for (size_t i = 0; i < count; i++) {
        if (!scan_lacks(tier, chunks, slice_make(grams->block + passed[i], GRAM), holds_gram)) {
            return false;
        }
    }
    return true;
}

bool groups_lack_grams(struct read_tier *tier, struct key_batch *grams) {
    struct bloom_groups *groups = &tier->groups;
    struct span chunks = {0};
    groups->scan_debt = size_less(groups->scan_debt, grams->count);
    bloom_hash_grams(&groups->items[0].bloom, grams);
    /* A few grams are through one filter too soon for the next to have come. */
    for (size_t i = 1; grams->count < FETCH_AHEAD && i < groups->count; i++) {
        bloom_fetch_grams(&groups->items[i].bloom, grams);
    }
    for (size_t i = 0; i < groups->count; i++) {
        chunks = chunks_after(chunks, &groups->items[i]);
        if (!group_lacks_grams(tier, i, chunks, grams)) {
            return false;
        }
    }
    return true;
}

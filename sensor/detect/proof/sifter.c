#include "sifter.h"

#include "egret/buffer.h"
#include "shelf.h"

/* One lookup in some thousands leads to a scan. The allowance is many times that, so chance does
 * not decide when a shelf gets its index; only the same unlucky gram sent again and again uses it
 * up. */
enum { LOOKUPS_PER_SCAN = 100, MOST_SCANS_IN_DEBT = 100 };

/* A read of some kilobytes touches most lines of a sieve for this many keys. A large shelf takes
 * larger ones, since a search goes through all. */
enum { USUAL_GROUP_KEYS = 4096, GROUPS_IN_LARGE_SHELF = 4 };

static void enter(struct shelf *shelf, struct sifted_group *group, struct passage *passage,
                  uint64_t seed) {
    struct slice text = passage_text(passage);
    struct cores grams;
    group->passages++;
    byteset_add_all(&shelf->alphabet, text);
    for (size_t start = 0; text.len >= WINDOW && start < text.len; start += SAMPLE_BLOCK) {
        cores_sample(&grams, text, start, seed);
        sieve_add_grams(&group->sieve, &grams);
    }
    for (struct location whole = first_whole(passage); whole.at < passage->size;
         whole = next_whole(whole)) {
        sieve_add(&group->sieve, key_of_whole(location_whole(whole), seed));
    }
}

static void start_group(struct sifter *sifter, size_t keys) {
    struct sieve sieve = sieve_make(keys);
    sifter->groups = reallocate(sifter->groups, (sifter->group_count + 1) * sizeof *sifter->groups);
    sifter->groups[sifter->group_count++] = (struct sifted_group){sieve};
    sifter->size += sieve_size(&sieve);
    sifter->room = keys;
}

void sifter_add(struct shelf *shelf, uint64_t seed) {
    struct sifter *sifter = &shelf->sifter;
    struct passage *passage = shelf_slot(shelf, shelf->count - 1)->passage;
    if (passage->entries > sifter->room) {
        size_t wanted = size_max(USUAL_GROUP_KEYS, shelf->entries / GROUPS_IN_LARGE_SHELF);
        start_group(sifter, size_max(size_min(wanted, shelf->entries * 3), passage->entries));
    }
    sifter->room -= passage->entries;
    enter(shelf, &sifter->groups[sifter->group_count - 1], passage, seed);
}

void sifter_take(struct sifter *sifter) {
    if (sifter->group_count && --sifter->groups[0].passages == 0) {
        sifter->size -= sieve_size(&sifter->groups[0].sieve);
        sieve_free(&sifter->groups[0].sieve);
        memmove(sifter->groups, sifter->groups + 1, --sifter->group_count * sizeof *sifter->groups);
    }
}

/* The sieves stay smaller than the index that the shelf is charged for. */
void sifter_shrink(struct shelf *shelf, uint64_t seed) {
    struct sifter *sifter = &shelf->sifter;
    if (sifter->size <= shelf->entries * GRAM_ENTRY_COST + 2 * (size_t)CACHE_LINE) {
        return;
    }
    sifter_free(sifter);
    start_group(sifter, shelf->entries);
    sifter->room = 0;
    shelf->alphabet = (struct byteset){0};
    for (size_t i = 0; i < shelf->count; i++) {
        enter(shelf, sifter->groups, shelf_slot(shelf, i)->passage, seed);
    }
}

void sifter_free(struct sifter *sifter) {
    for (size_t i = 0; i < sifter->group_count; i++) {
        sieve_free(&sifter->groups[i].sieve);
    }
    free(sifter->groups);
    *sifter = (struct sifter){0};
}

static bool holds_gram(const struct passage *passage, struct slice gram) {
    return slice_find(passage_text(passage), gram) < passage->len;
}

static bool holds_whole(const struct passage *passage, struct slice bytes) {
    struct slice marks = slice_make(passage->text + passage->len, passage->size - passage->len);
    return slice_equal(passage_text(passage), bytes) || slice_find(marks, bytes) < marks.len;
}

/* Tells what passed a sieve by chance. Once the allowance is used up, nothing is said to be
 * lacking. */
static bool scan_lacks(struct shelf *shelf, struct span passages, struct slice bytes,
                       bool (*holds)(const struct passage *, struct slice)) {
    shelf->sifter.scan_debt += LOOKUPS_PER_SCAN;
    if (shelf->sifter.scan_debt > (size_t)MOST_SCANS_IN_DEBT * LOOKUPS_PER_SCAN) {
        return false;
    }
    for (size_t i = passages.start; i < passages.end; i++) {
        if (holds(shelf_slot(shelf, i)->passage, bytes)) {
            return false;
        }
    }
    return true;
}

static struct span passages_after(struct span earlier, const struct sifted_group *group) {
    return (struct span){earlier.end, earlier.end + group->passages};
}

bool sifter_lacks_whole(struct shelf *shelf, uint64_t key, struct slice bytes) {
    struct sifter *sifter = &shelf->sifter;
    struct span passages = {0};
    sifter->scan_debt = size_less(sifter->scan_debt, 1);
    for (size_t i = 0; i < sifter->group_count; i++) {
        passages = passages_after(passages, &sifter->groups[i]);
        if (sieve_passes(&sifter->groups[i].sieve, key) &&
            !scan_lacks(shelf, passages, bytes, holds_whole)) {
            return false;
        }
    }
    return true;
}

static bool group_lacks_grams(struct shelf *shelf, size_t group, struct span passages,
                              const struct cores *grams) {
    const struct sifter *sifter = &shelf->sifter;
    const struct sieve *next = &sifter->groups[size_min(group + 1, sifter->group_count - 1)].sieve;
    sample_list passed;
    size_t count = sieve_sift_grams(&sifter->groups[group].sieve, next, grams, passed);
    for (size_t i = 0; i < count; i++) {
        if (!scan_lacks(shelf, passages, slice_make(grams->block + passed[i], GRAM), holds_gram)) {
            return false;
        }
    }
    return true;
}

bool sifter_lacks_grams(struct shelf *shelf, struct cores *grams) {
    struct sifter *sifter = &shelf->sifter;
    struct span passages = {0};
    sifter->scan_debt = size_less(sifter->scan_debt, grams->count);
    sieve_hash_grams(&sifter->groups[0].sieve, grams);
    /* A few grams are through one sieve too soon for the next to have come. */
    for (size_t i = 1; grams->count < FETCH_AHEAD && i < sifter->group_count; i++) {
        sieve_fetch_grams(&sifter->groups[i].sieve, grams);
    }
    for (size_t i = 0; i < sifter->group_count; i++) {
        passages = passages_after(passages, &sifter->groups[i]);
        if (!group_lacks_grams(shelf, i, passages, grams)) {
            return false;
        }
    }
    return true;
}

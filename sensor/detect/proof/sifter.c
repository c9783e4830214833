#include "sifter.h"

#include "egret/buffer.h"
#include "shelf.h"

/* One lookup in some thousands leads to a scan. The allowance is many times that, so chance does
 * not decide when a shelf gets its index; only the same unlucky gram sent again and again uses it
 * up. */
enum { LOOKUPS_PER_SCAN = 100, MOST_SCANS_IN_DEBT = 100 };

static void enter(struct shelf *shelf, struct sieve *sieve, const struct passage *passage,
                  uint64_t seed) {
    struct slice text = passage_text(passage);
    struct cores grams;
    byteset_add_all(&shelf->alphabet, text);
    if (text.len < WINDOW) {
        sieve_add(sieve, key_of_whole(text, seed));
    }
    for (size_t start = 0; text.len >= WINDOW && start < text.len; start += SAMPLE_BLOCK) {
        cores_sample(&grams, text, start, seed);
        sieve_add_grams(sieve, &grams);
    }
    for (size_t at = text.len; at < passage->size; at += MARK_SIZE) {
        sieve_add(sieve, key_of_whole(slice_make(passage->text + at, MARK_SIZE), seed));
    }
}

static void start_newer(struct sifter *sifter, size_t older_passages, size_t capacity) {
    sifter->older_passages = older_passages;
    sifter->newer_keys = 0;
    sieve_reset(&sifter->newer, capacity);
}

/* Mostly for a shelf that is growing. It gets room to grow fourfold, since this reads all its text.
 */
static void start_afresh(struct shelf *shelf, uint64_t seed) {
    sieve_reset(&shelf->sifter.older, shelf->entries);
    shelf->alphabet = (struct byteset){0};
    for (size_t i = 0; i < shelf->count; i++) {
        enter(shelf, &shelf->sifter.older, shelf_slot(shelf, i)->passage, seed);
    }
    start_newer(&shelf->sifter, shelf->count, shelf->entries * 3);
}

void sifter_add(struct shelf *shelf, uint64_t seed) {
    struct sifter *sifter = &shelf->sifter;
    const struct passage *passage = shelf_slot(shelf, shelf->count - 1)->passage;
    if (sifter->newer_keys + passage->entries > sieve_capacity(&sifter->newer)) {
        if (sifter->older_passages) {
            start_afresh(shelf, seed);
            return;
        }
        struct sieve full = sifter->newer;
        sifter->newer = sifter->older;
        sifter->older = full;
        /* With room for more than the shelf holds, it mostly outlasts the older one. */
        start_newer(sifter, shelf->count - 1, shelf->entries * 4 / 3);
    }
    sifter->newer_keys += passage->entries;
    enter(shelf, &sifter->newer, passage, seed);
}

void sifter_take(struct sifter *sifter) {
    if (sifter->older_passages && --sifter->older_passages == 0) {
        sieve_free(&sifter->older);
    }
}

/* The sieves stay smaller than the index that the shelf is charged for. */
void sifter_shrink(struct shelf *shelf, uint64_t seed) {
    const struct sifter *sifter = &shelf->sifter;
    if (sieve_size(&sifter->newer) + sieve_size(&sifter->older) >
        shelf->entries * GRAM_ENTRY_COST + 2 * (size_t)CACHE_LINE) {
        start_afresh(shelf, seed);
    }
}

void sifter_free(struct sifter *sifter) {
    sieve_free(&sifter->newer);
    sieve_free(&sifter->older);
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

bool sifter_lacks_whole(struct shelf *shelf, uint64_t key, struct slice bytes) {
    struct sifter *sifter = &shelf->sifter;
    bool passes = sieve_passes(&sifter->newer, key) ||
                  (sifter->older_passages && sieve_passes(&sifter->older, key));
    sifter->scan_debt = size_less(sifter->scan_debt, 1);
    return !passes || scan_lacks(shelf, (struct span){0, shelf->count}, bytes, holds_whole);
}

static bool lacks_grams(struct shelf *shelf, const struct sieve *sieve, struct span passages,
                        struct cores *grams) {
    sample_list passed;
    size_t count = passages.start < passages.end ? sieve_sift_grams(sieve, grams, passed) : 0;
    for (size_t i = 0; i < count; i++) {
        if (!scan_lacks(shelf, passages, slice_make(grams->block + passed[i], GRAM), holds_gram)) {
            return false;
        }
    }
    return true;
}

bool sifter_lacks_grams(struct shelf *shelf, struct cores *grams) {
    struct sifter *sifter = &shelf->sifter;
    size_t divide = sifter->older_passages;
    sifter->scan_debt = size_less(sifter->scan_debt, grams->count);
    return lacks_grams(shelf, &sifter->newer, (struct span){divide, shelf->count}, grams) &&
           lacks_grams(shelf, &sifter->older, (struct span){0, divide}, grams);
}

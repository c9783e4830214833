#include "gram_index.h"

#include "base/buffer.h"

static struct gram_bucket *following(const struct gram_index *index, struct gram_bucket *bucket) {
    return bucket + 1 == index->buckets + index->bucket_count ? index->buckets : bucket + 1;
}

uint32_t *gram_next(const struct gram_index *index, struct gram_cursor *cursor) {
    for (;;) {
        while (cursor->slots) {
            uint32_t *entry = &cursor->bucket->entries[__builtin_ctz(cursor->slots)];
            cursor->slots &= cursor->slots - 1;
            if (*entry >= index->oldest) {
                return entry;
            }
        }
        if (cursor->bucket->spilled < index->oldest || !cursor->buckets_left) {
            return NULL;
        }
        cursor->buckets_left--;
        cursor->bucket = following(index, cursor->bucket);
        cursor->slots = gram_slots(cursor->bucket, cursor->key);
    }
}

uint32_t gram_newest_below(const struct gram_index *index, uint64_t key, uint32_t limit) {
    uint32_t newest = 0;
    struct gram_cursor cursor = gram_find(index, key);
    for (const uint32_t *entry; (entry = gram_next(index, &cursor));) {
        newest = *entry > newest && *entry < limit ? *entry : newest;
    }
    return newest;
}

/* Moves a dead slot, if there is one, to the end. */
static bool make_room(const struct gram_index *index, struct gram_bucket *bucket) {
    enum { LAST = BUCKET_SLOTS - 1 };
    for (int slot = LAST; slot >= 0; slot--) {
        if (bucket->entries[slot] < index->oldest) {
            bucket->tags[slot] = bucket->tags[LAST];
            bucket->entries[slot] = bucket->entries[LAST];
            return true;
        }
    }
    return false;
}

static struct gram_bucket *spill(const struct gram_index *index, struct gram_bucket *bucket,
                                 uint32_t entry) {
    bucket->spilled = entry > bucket->spilled ? entry : bucket->spilled;
    return following(index, bucket);
}

void gram_add(struct gram_index *index, uint64_t key, uint32_t entry) {
    struct gram_bucket *bucket = gram_home(index, key);
    while (!make_room(index, bucket)) {
        bucket = spill(index, bucket, entry);
    }
    gram_push(bucket, key, entry);
}

void gram_replace(struct gram_index *index, uint64_t key, uint32_t *slot, uint32_t entry) {
    for (struct gram_bucket *bucket = gram_home(index, key);
         slot < bucket->entries || slot >= bucket->entries + BUCKET_SLOTS;) {
        bucket = spill(index, bucket, entry);
    }
    *slot = entry;
}

static size_t buckets_for(size_t entries) {
    return entries * GRAM_ENTRY_COST / sizeof(struct gram_bucket) + 4;
}

bool gram_is_oversized(const struct gram_index *index, size_t entries) {
    return index->bucket_count > buckets_for(entries) * 2;
}

void gram_index_reset(struct gram_index *index, size_t entries) {
    size_t count = buckets_for(entries);
    free(index->buckets);
    *index = (struct gram_index){allocate_lines(count * sizeof *index->buckets), (uint32_t)count,
                                 entry_make(1)};
}

void gram_index_free(struct gram_index *index) {
    free(index->buckets);
    *index = (struct gram_index){0};
}

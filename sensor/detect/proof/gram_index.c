#include "gram_index.h"

#include "egret/buffer.h"

static size_t buckets_for(size_t entries) {
    return entries * GRAM_ENTRY_COST / sizeof(struct gram_bucket) + 8;
}

static size_t copy_live(const struct gram_index *index, const struct gram_bucket *bucket,
                        uint32_t keys[], uint32_t places[]) {
    size_t count = 0;
    for (size_t slot = 0; slot < BUCKET_SLOTS; slot++) {
        keys[count] = bucket->keys[slot];
        places[count] = bucket->places[slot];
        count += (bucket->keys[slot] != 0) & place_is_live(index, bucket->places[slot]);
    }
    return count;
}

void gram_rebuild(struct gram_index *index, size_t bucket_count) {
    struct gram_index old = *index;
    size_t size = bucket_count * sizeof(struct gram_bucket);
    index->buckets =
        memset(require_memory(aligned_alloc(sizeof(struct gram_bucket), size)), 0, size);
    index->bucket_count = bucket_count;
    index->used = 0;
    /* Counting here spares reading a bucket back just after writing to it, which stalls. */
    uint8_t *filled = allocate(bucket_count);
    for (size_t b = 0; b < old.bucket_count; b++) {
        uint32_t keys[BUCKET_SLOTS];
        uint32_t places[BUCKET_SLOTS];
        size_t count = copy_live(&old, &old.buckets[b], keys, places);
        for (size_t i = 0; i < count && index->used + 1 < bucket_count * BUCKET_SLOTS;
             i++, index->used++) {
            struct gram_bucket *bucket = gram_home(index, keys[i]);
            while (filled[bucket - index->buckets] == BUCKET_SLOTS) {
                bucket = gram_following(index, bucket);
            }
            size_t slot = filled[bucket - index->buckets]++;
            bucket->keys[slot] = keys[i];
            bucket->places[slot] = places[i];
        }
    }
    free(filled);
    free(old.buckets);
}

void gram_reserve(struct gram_index *index, size_t live, size_t extra) {
    size_t wanted = buckets_for(live + extra);
    if (gram_is_crowded(index, extra) || (extra == 0 && index->bucket_count > wanted * 2)) {
        gram_rebuild(index, wanted);
    }
}

void gram_index_free(struct gram_index *index) {
    free(index->buckets);
    index->buckets = NULL;
    index->bucket_count = index->used = 0;
}

#include "held_values.h"

#include <stdlib.h>

enum {
    MOST_VALUES = 32768,
};

static bool held_value_next(const struct agent_reads *reads, struct slice text,
                            struct value *value) {
    return value_next(text, ~reads->seed, value);
}

/* Recent hashes. One that is forgotten is only stored twice. */
struct seen {
    uint64_t hashes[1024];
};

static bool is_new(struct seen *seen, uint64_t hash) {
    uint64_t *slot = &seen->hashes[hash % COUNT_OF(seen->hashes)];
    bool was_absent = *slot != hash;
    *slot = hash;
    return was_absent;
}

static int by_hash(const void *a, const void *b) {
    return (word_at(a) > word_at(b)) - (word_at(a) < word_at(b));
}

/* All of them, in order: one that was forgotten would pass for a value read inside. */
static void hash_asked(struct agent_reads *reads, struct slice request, struct buffer *asked) {
    for (struct value value = {{0}}; held_value_next(reads, request, &value);) {
        work_charge(reads->allowance, PRICE_CALL);
        buffer_add(asked, slice_make(&value.hash, sizeof value.hash));
    }
    if (asked->len) {
        qsort(asked->data, asked->len / sizeof(uint64_t), sizeof(uint64_t), by_hash);
    }
}

static bool was_asked(const struct buffer *asked, uint64_t hash) {
    return asked->len &&
           bsearch(&hash, asked->data, asked->len / sizeof hash, sizeof hash, by_hash);
}

static void hash_fields(struct read_memory *memory, struct agent_reads *reads, struct slice text,
                        struct slice request, struct buffer *hashes) {
    struct seen seen;
    struct buffer asked = {0};
    size_t count = 0;
    for (struct value value = {{0}}; held_value_next(reads, text, &value);) {
        work_charge(reads->allowance, PRICE_CALL);
        if (!value_is_field(text, value.span)) {
            continue;
        }
        if (count++ == 0) {
            memset(&seen, 0, sizeof seen);
            hash_asked(reads, request, &asked);
        }
        if (hashes->len == (size_t)MOST_VALUES * LINK_HASH_SIZE) {
            memory->counters->limit_values++;
            break;
        }
        if (is_new(&seen, value.hash) && !was_asked(&asked, value.hash)) {
            buffer_add(hashes, slice_make(&value.hash, sizeof value.hash));
        }
    }
    buffer_free(&asked);
}

void values_hash_all(struct read_memory *memory, struct agent_reads *reads, struct slice text,
                     struct slice request, struct buffer *hashes) {
    struct buffer unescaped = {.secret = true};
    if (!text_has_records(text)) {
        return;
    }
    work_charge(reads->allowance, (text.len + request.len) * PRICE_BYTE_SCANNED);
    if (slice_contains(text, "\\u") || slice_contains(text, "\\n")) {
        json_unescape(text, &unescaped);
        text = buffer_slice(&unescaped);
    }
    hash_fields(memory, reads, text, request, hashes);
    buffer_free(&unescaped);
}

static struct origin *origin_of_value(struct agent_reads *reads, unsigned tiers,
                                      const struct value *value) {
    struct slice bytes = slice_make(&value->hash, sizeof value->hash);
    for (size_t tier = TIER_COUNT; tier-- > 0;) {
        struct read_tier *held = &reads->tiers[tier];
        const uint32_t *entry = (tiers & reads->value_tiers) >> tier & 1
                                    ? tier_find_exact(held, bytes, reads->seed)
                                    : NULL;
        if (entry) {
            return tier_locate(held, *entry).chunk->origin;
        }
    }
    return NULL;
}

struct origin *held_value_find(struct agent_reads *reads, unsigned tiers, struct slice text,
                               struct value *value) {
    struct origin *origin = NULL;
    while (!origin && reads->value_tiers & tiers && held_value_next(reads, text, value) &&
           work_spend(reads->allowance, PRICE_CALL)) {
        origin = origin_of_value(reads, tiers, value);
    }
    return origin;
}

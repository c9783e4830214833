#include "agent_reads.h"

#include "base/buffer.h"
#include "shared_text.h"

/* The chunk's own fields, its origin, and the allocator's share. */
enum {
    CHUNK_OVERHEAD = 448,
    FILTER_ENTRY_COST = 4,
};
enum { LONGEST_ESCAPED_CLUE = CLUE * sizeof "\\u0000" };

static void survey_tiers(struct agent_reads *reads) {
    reads->alphabet = (struct byteset){0};
    for (unsigned used_tiers = reads->used_tiers; used_tiers; used_tiers &= used_tiers - 1) {
        byteset_join(&reads->alphabet, &reads->tiers[__builtin_ctz(used_tiers)].alphabet);
    }
}

static void note_short(struct agent_reads *reads, struct slice text) {
    size_t bit = short_start_bit(text.data);
    reads->short_starts[bit / 64] |= (uint64_t)1 << bit % 64;
    reads->short_lengths |= 1U << text.len;
    reads->short_count++;
}

struct read_chunk *reads_add(struct agent_reads *reads, enum tier_id tier_id, struct slice text,
                             struct slice link_hashes, size_t attached) {
    size_t size = text.len + link_hashes.len + attached;
    struct read_chunk *chunk =
        reallocate(NULL, sizeof *chunk + (size < SHORTEST_SHARED ? size : 0));
    *chunk = (struct read_chunk){.reads = reads,
                                 .number = reads->chunks_added++,
                                 .tier_id = tier_id,
                                 .len = text.len,
                                 .size = text.len + link_hashes.len,
                                 .attached = attached};
    chunk->text = size < SHORTEST_SHARED ? chunk->room : shared_text_new(size);
    memcpy(chunk->text, text.data, text.len);
    if (link_hashes.len) {
        memcpy(chunk->text + text.len, link_hashes.data, link_hashes.len);
    }
    tier_add(&reads->tiers[tier_id], chunk, reads->seed);
    reads->used_tiers |= 1U << tier_id;
    reads->chunk_count++;
    reads->newest = chunk;
    reads->has_links |= link_hashes.len > 0;
    if (text.len < WINDOW) {
        note_short(reads, text);
    }
    survey_tiers(reads);
    return chunk;
}

/* A secret that stood in JSON is sent with its escapes or without them. */
static bool for_each_form(struct clues *clues, const struct read_chunk *chunk,
                          bool (*use)(struct clues *, struct slice)) {
    struct slice written = slice_last(chunk->map.source, LONGEST_ESCAPED_CLUE);
    struct buffer meant = {.secret = true};
    bool is_done = use(clues, written);
    if (slice_find_byte(written, '\\') < written.len) {
        json_unescape(chunk->map.source, &meant);
        if (!slice_equal(slice_last(buffer_slice(&meant), CLUE), slice_last(written, CLUE))) {
            is_done &= use(clues, buffer_slice(&meant));
        }
        buffer_free(&meant);
    }
    return is_done;
}

bool reads_add_clue(struct agent_reads *reads, const struct read_chunk *chunk) {
    if (!reads->clues) {
        reads->clues = allocate(sizeof *reads->clues);
    }
    work_charge(reads->allowance, reads->clues->count * PRICE_STEP);
    return for_each_form(reads->clues, chunk, clues_add);
}

static void drop_clue(struct agent_reads *reads, const struct read_chunk *chunk) {
    for_each_form(reads->clues, chunk, clues_remove);
    if (!reads->clues->count) {
        free(reads->clues);
        reads->clues = NULL;
    }
}

bool reads_hold_link(struct agent_reads *reads, uint64_t hash) {
    struct slice bytes = slice_make(&hash, LINK_HASH_SIZE);
    for (unsigned used_tiers = reads->used_tiers; used_tiers; used_tiers &= used_tiers - 1) {
        if (tier_holds_link(&reads->tiers[__builtin_ctz(used_tiers)], bytes, reads->seed)) {
            return true;
        }
    }
    return false;
}

struct read_chunk *reads_oldest(const struct agent_reads *reads, enum tier_id tier_id) {
    const struct read_tier *tier = &reads->tiers[tier_id];
    return tier->count ? tier_slot(tier, 0)->chunk : NULL;
}

static void drop_oldest(struct agent_reads *reads, enum tier_id tier_id) {
    struct read_chunk *chunk = tier_take(&reads->tiers[tier_id]);
    if (!reads->tiers[tier_id].count) {
        reads->used_tiers &= ~(1U << tier_id);
        reads->value_tiers &= reads->used_tiers;
    }
    reads->forgotten[tier_id]++;
    reads->has_links &= --reads->chunk_count > 0;
    if (chunk->len < WINDOW && --reads->short_count == 0) {
        reads->short_lengths = 0;
        reads->shortest_credential = 0;
        memset(reads->short_starts, 0, sizeof reads->short_starts);
    }
    reads->newest = reads->newest == chunk ? NULL : reads->newest;
    if (reads->clues && chunk->credential.is_set) {
        drop_clue(reads, chunk);
    }
    timer_stop(&chunk->expiry);
    origin_release(chunk->origin);
    reads->bytes_form_count -= chunk->form == FORM_BYTES;
    if (chunk->text == chunk->room) {
        explicit_bzero(chunk->text, chunk->size + chunk->attached);
    } else {
        shared_text_release(chunk);
    }
    free(chunk);
}

void reads_forget_oldest(struct agent_reads *reads, enum tier_id tier_id) {
    drop_oldest(reads, tier_id);
    tier_shrink(&reads->tiers[tier_id], reads->seed);
    survey_tiers(reads);
}

void reads_clear(struct agent_reads *reads) {
    for (enum tier_id tier_id = 0; tier_id < TIER_COUNT; tier_id++) {
        while (reads->tiers[tier_id].count) {
            drop_oldest(reads, tier_id);
        }
    }
    survey_tiers(reads);
}

size_t reads_cost(const struct agent_reads *reads, enum tier_id lowest) {
    size_t cost = reads->clues && reads->used_tiers >> lowest ? sizeof *reads->clues : 0;
    for (unsigned used_tiers = reads->used_tiers >> lowest << lowest; used_tiers;
         used_tiers &= used_tiers - 1) {
        const struct read_tier *tier = &reads->tiers[__builtin_ctz(used_tiers)];
        size_t filters = size_max(tier->entries * FILTER_ENTRY_COST, tier->groups.size);
        cost += tier->size + tier->attached +
                (tier_is_indexed(tier) ? tier->entries * GRAM_ENTRY_COST : filters) +
                tier->count * CHUNK_OVERHEAD;
    }
    return cost;
}

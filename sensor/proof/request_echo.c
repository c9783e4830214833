#include "request_echo.h"

#include "proof/store/index_key.h"

/* A Bloom filter on the stack, for words that are few enough to leave it nearly empty. */
enum { FILTER_WORDS = 512, MOST_FILTERED = 1024 };

static uint64_t filter_bits(uint64_t key) {
    return 1ULL << (key >> 8 & 63) | 1ULL << (key >> 14 & 63) | 1ULL << (key >> 20 & 63);
}

/* Most requests are short and most replies hold nothing of them. With every gram of the words in
 * the filter, one gram in each window of the reply is enough to tell. */
static bool may_echo(struct slice request, struct slice reply, uint64_t seed) {
    uint64_t filter[FILTER_WORDS] = {0};
    for (size_t at = 0; at + GRAM <= request.len; at++) {
        uint64_t key = index_key(request.data + at, GRAM, seed);
        filter[(key >> 32) % FILTER_WORDS] |= filter_bits(key);
    }
    for (size_t at = WINDOW - GRAM; at + GRAM <= reply.len; at += GRAMS_IN_WINDOW) {
        uint64_t key = index_key(reply.data + at, GRAM, seed);
        if (!(filter_bits(key) & ~filter[(key >> 32) % FILTER_WORDS])) {
            return true;
        }
    }
    return false;
}

void echo_search(struct slice request, struct slice reply, uint64_t seed,
                 struct allowance *allowance, match_handler *found, void *context) {
    if (request.len >= WINDOW && (request.len > MOST_FILTERED || may_echo(request, reply, seed))) {
        struct agent_reads own = {seed, allowance};
        reads_add(&own, TIER_ALLOWED, request, NO_BYTES, 0);
        reads_search(&own, reply, FIND_REPEATS, found, context);
        reads_clear(&own);
    }
}

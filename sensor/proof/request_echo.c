#include "request_echo.h"

/* A Bloom filter on the stack, for words that are few enough to leave it nearly empty. */
enum { FILTER_WORDS = 512, MOST_FILTERED = 1024 };

/* A chance hit only costs the exact search, so one multiplication is enough. */
static uint64_t filter_key(const uint8_t *gram, uint64_t seed) {
    return (word_at(gram) + (word_at(gram + GRAM - 8) >> 29 ^ seed)) * 0x9e3779b97f4a7c15;
}

static uint64_t filter_bits(uint64_t key) {
    return 1ULL << (key >> 58) | 1ULL << (key >> 52 & 63) | 1ULL << (key >> 46 & 63);
}

/* Most requests are short and most replies hold nothing of them. With every gram of the words in
 * the filter, one gram in each window of the reply is enough to tell. */
static bool may_echo(struct slice request, struct slice reply, uint64_t seed) {
    uint64_t filter[FILTER_WORDS] = {0};
    for (size_t at = 0; at + GRAM <= request.len; at++) {
        uint64_t key = filter_key(request.data + at, seed);
        filter[(key >> 37) % FILTER_WORDS] |= filter_bits(key);
    }
    for (size_t at = WINDOW - GRAM; at + GRAM <= reply.len; at += GRAMS_IN_WINDOW) {
        uint64_t key = filter_key(reply.data + at, seed);
        uint64_t bits = filter[(key >> 37) % FILTER_WORDS];
        if (bits >> (key >> 58) & 1 && !(filter_bits(key) & ~bits)) {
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

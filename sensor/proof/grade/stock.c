/* A fingerprint is the hash of the SHINGLE bytes that start at a sampled gram, and the fingerprints
 * stand in a Bloom filter. About one in a hundred passes that by chance, so it takes several in a
 * row to make stock text. */
#include "stock.h"

#include "base/table.h"
#include "proof/memory/sample.h"
#include "system/assets.h"

enum { SHINGLE = 24, BITS_PER_SHINGLE = 3, SHINGLES_IN_A_ROW = 3 };
/* So far around a stretch, shingles can say something about it. */
enum { REACH = SHINGLE + SHINGLES_IN_A_ROW * GRAMS_IN_WINDOW };

extern const struct asset stock_files[];

static size_t bit_of(uint64_t hash, size_t turn) {
    return (hash >> turn * 21) % (STOCK_FILTER_SIZE * 8);
}

static bool is_known(struct slice shingle) {
    uint64_t hash = hash_bytes(shingle, 0);
    bool has_bits = shingle.len == SHINGLE;
    for (size_t turn = 0; has_bits && turn < BITS_PER_SHINGLE; turn++) {
        has_bits = stock_files[0].data[bit_of(hash, turn) / 8] >> bit_of(hash, turn) % 8 & 1;
    }
    return has_bits;
}

void stock_learn(uint8_t filter[STOCK_FILTER_SIZE], struct slice words) {
    sample_list offsets;
    for (size_t block = 0; block < words.len; block += SAMPLE_BLOCK) {
        for (size_t i = 0, count = sample_block(words, block, offsets); i < count; i++) {
            uint64_t hash =
                hash_bytes(slice_first(slice_from(words, block + offsets[i]), SHINGLE), 0);
            for (size_t turn = 0; turn < BITS_PER_SHINGLE; turn++) {
                filter[bit_of(hash, turn) / 8] |= (uint8_t)(1 << bit_of(hash, turn) % 8);
            }
        }
    }
}

/* The first stretch of stock text that reaches beyond `from`; an empty one at the text's end if
 * there is none. Nothing is known of what lies between a stretch's edge and its outermost shingle,
 * and those few bytes go with it. */
static struct span first_stock(struct slice text, size_t from) {
    sample_list offsets;
    struct span row = {0};
    size_t in_row = 0;
    for (size_t block = 0; block < text.len; block += SAMPLE_BLOCK) {
        for (size_t i = 0, count = sample_block(text, block, offsets); i < count; i++) {
            size_t at = block + offsets[i];
            if (is_known(slice_range(text, at, at + SHINGLE))) {
                row.start = in_row++ ? row.start : size_less(at, BYTES_PER_SAMPLE);
                row.end = at + SHINGLE + BYTES_PER_SAMPLE;
            } else if (in_row >= SHINGLES_IN_A_ROW && row.end > from) {
                return row;
            } else {
                in_row = 0;
            }
        }
    }
    return in_row >= SHINGLES_IN_A_ROW && row.end > from ? row : (struct span){text.len, text.len};
}

bool stock_next_own(struct slice words, size_t end, struct span *own) {
    /* Each step looks at one block, so that a text with many stretches is not read again and again.
     */
    enum { STEP = 1024 };
    for (size_t at = own->end; at < end;) {
        size_t base = size_less(at, REACH);
        size_t stop = size_min(at + STEP, end);
        struct span stock = first_stock(slice_range(words, base, stop + REACH), at - base);
        if (base + stock.start > at) {
            *own = (struct span){at, size_min(base + stock.start, stop)};
            return true;
        }
        at = base + stock.end;
    }
    return false;
}

/* The words of a text: the form in which a read and its copy are compared.
 *
 * White space, ASCII and typographic punctuation, and HTML tags are left out. Backslash escapes and
 * HTML entities are undone, however often they were applied. So a text has the same words raw, in
 * JSON, in Python's repr(), wrapped anew, or as a page. Other bytes stay as they are. */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"

/* All zeros to start. Reusable. */
struct words {
    struct buffer text;
    struct buffer kept, ranks; /* as in a word_map */
    struct buffer attributes;  /* what stood inside tags, as it was written */
};

void words_extract(struct words *words, struct slice source);
/* Overwrites the text, and keeps the memory. */
void words_wipe(struct words *words);
/* The same, but frees what has grown large. */
void words_wipe_and_trim(struct words *words);
void words_free(struct words *words);

/* The way back from words to their source. Without `kept`, the source stands for itself. */
struct word_map {
    struct slice source;
    struct slice kept;  /* a bit for each byte of the source; one is set for each of the words */
    struct slice ranks; /* for every 512 bits, a uint32_t that counts the set bits before them */
};

static inline struct word_map words_map(const struct words *words, struct slice source) {
    return (struct word_map){source, buffer_slice(&words->kept), buffer_slice(&words->ranks)};
}

/* Whether this byte of the source begins or ends a character of the words. */
static inline bool word_map_keeps(const struct word_map *map, size_t at) {
    return at < map->source.len && (!map->kept.len || slice_at(map->kept, at / 8) >> at % 8 & 1);
}

/* The same for the 16 bytes from `at`, which the source has, as bits. */
static inline unsigned word_map_keeps_16(const struct word_map *map, size_t at) {
    unsigned bits = 0;
    for (size_t i = 0; i < 3; i++) {
        bits |= (unsigned)(slice_at(map->kept, at / 8 + i) & 0xff) << 8 * i;
    }
    return bits >> at % 8;
}

/* Where a stretch of the words, which is not empty, stands in the source. */
struct span word_map_span(const struct word_map *map, struct span in_words);

#include "clues.h"

#include <endian.h>

enum { STRIDE = 4, MOST_COMPARED = 16384 };

#define EACH_BYTE (UINT64_MAX / 0xff)

/* Of the five lowest bytes. */
static ALWAYS_INLINE uint64_t hash_differences(uint64_t word) {
    return (uint32_t)(word ^ word >> 8) * 0x9e3779b97f4a7c15;
}

static ALWAYS_INLINE uint64_t filter_bits(uint64_t hash) {
    return (uint64_t)1 << (hash >> 58) | (uint64_t)1 << (hash >> 52 & 63);
}

static ALWAYS_INLINE size_t filter_word(uint64_t hash) {
    return (hash >> 40) % CLUE_FILTER_WORDS;
}

/* The end of a secret, since secrets of one kind begin alike. */
static uint64_t clue_of(struct slice secret, bool is_rot13) {
    uint64_t word = 0;
    for (size_t i = 1; i <= CLUE; i++) {
        uint8_t c = (uint8_t)slice_at(secret, secret.len - i);
        word = word << 8 | (is_rot13 ? rot13(c) : c);
    }
    return word;
}

static void enter(struct clues *clues, const uint64_t forms[CLUE_FORMS]) {
    for (size_t i = 0; i < (size_t)CLUE_FORMS * STRIDE; i++) {
        uint64_t hash = hash_differences(forms[i / STRIDE] >> i % STRIDE * 8);
        clues->filter[filter_word(hash)] |= filter_bits(hash);
    }
}

static void remove_at(struct clues *clues, size_t index) {
    clues->count--;
    memmove(clues->forms + index, clues->forms + index + 1,
            (clues->count - index) * sizeof *clues->forms);
    explicit_bzero(clues->forms + clues->count, sizeof *clues->forms);
    memset(clues->filter, 0, sizeof clues->filter);
    for (size_t i = 0; i < clues->count; i++) {
        enter(clues, clues->forms[i]);
    }
}

bool clues_add(struct clues *clues, struct slice secret) {
    bool has_room = clues->count < MOST_CLUES;
    /* Under some key, a row of like bytes is any other. */
    if (secret.len < CLUE || !slice_has_distinct_bytes(slice_last(secret, CLUE), CLUE / 2)) {
        return true;
    }
    if (!has_room) {
        remove_at(clues, 0);
    }
    uint64_t *forms = clues->forms[clues->count++];
    for (unsigned form = 0; form < CLUE_FORMS; form++) {
        uint64_t word = clue_of(secret, form & CLUE_IS_ROT13);
        forms[form] = form & CLUE_IS_REVERSED ? __builtin_bswap64(word) : word;
    }
    enter(clues, forms);
    return has_room;
}

bool clues_remove(struct clues *clues, struct slice secret) {
    uint64_t word = clue_of(secret, false);
    for (size_t i = 0; i < clues->count; i++) {
        if (clues->forms[i][0] == word) {
            remove_at(clues, i);
            return true;
        }
    }
    return false;
}

static bool confirm(const struct clues *clues, uint64_t word, struct clue_search *search) {
    search->compared += clues->count * CLUE_FORMS;
    for (size_t i = 0; i < clues->count; i++) {
        for (unsigned form = 0; form < CLUE_FORMS && word != clues->forms[i][0]; form++) {
            uint64_t keys = word ^ clues->forms[i][form];
            if (keys == (uint8_t)keys * EACH_BYTE) {
                search->form = form;
                search->key = (uint8_t)keys;
                return true;
            }
        }
    }
    return false;
}

/* The text ends at `at` + CLUE or later. */
static ALWAYS_INLINE uint64_t word_from(struct slice text, size_t at) {
    return le64toh(word_at(text.data + at));
}

static bool confirm_around(const struct clues *clues, struct slice text, size_t at,
                           struct clue_search *search) {
    for (size_t start = size_less(at, STRIDE - 1); start <= at; start++) {
        if (start + CLUE <= text.len && confirm(clues, word_from(text, start), search)) {
            return true;
        }
    }
    return false;
}

static ALWAYS_INLINE bool passes(const struct clues *clues, uint64_t word) {
    uint64_t hash = hash_differences(word);
    uint64_t bits = clues->filter[filter_word(hash)];
    return bits >> (hash >> 58) & 1 && bits >> (hash >> 52 & 63) & 1;
}

bool clues_next(const struct clues *clues, struct slice text, struct clue_search *search) {
    size_t at = search->at;
    search->form = search->key = 0;
    search->compared = 0;
    for (; at + CLUE <= text.len; at += STRIDE) {
        /* After many false hits it returns without a form or key, so that they get paid for. */
        if (passes(clues, word_from(text, at)) &&
            (confirm_around(clues, text, at, search) || search->compared > MOST_COMPARED)) {
            search->at = at + STRIDE;
            return true;
        }
    }
    search->at = at + STRIDE;
    return text.len >= CLUE && at + STRIDE < text.len &&
           passes(clues, word_from(text, text.len - CLUE) >> (at + CLUE - text.len) * 8) &&
           confirm_around(clues, text, at, search);
}

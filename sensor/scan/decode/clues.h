/* Finds known short secrets under reversal, ROT13 and one-byte XOR, where no statistics could.
 *
 * A clue is eight bytes of a secret. The differences between neighbouring bytes survive any key, so
 * a filter holds those of each clue's forms, and a text is tested at every fourth byte. */
#pragma once

#include "base/bytes.h"

enum { CLUE = 8, MOST_CLUES = 64, CLUE_FORMS = 4, CLUE_FILTER_WORDS = 128 };
enum { CLUE_IS_REVERSED = 1, CLUE_IS_ROT13 = 2 }; /* bits of a form's index */

/* All zeros is empty. When it is full, the oldest gives way. */
struct clues {
    size_t count;
    uint64_t filter[CLUE_FILTER_WORDS];
    uint64_t forms[MOST_CLUES][CLUE_FORMS];
};

/* False if an older clue had to go. */
bool clues_add(struct clues *clues, struct slice secret);
/* False if it had no such clue. */
bool clues_remove(struct clues *clues, struct slice secret);

struct clue_search {
    size_t at;
    size_t compared; /* forms, for the caller to pay for */
    unsigned form;
    uint8_t key;
};

/* Moves to the next clue in the text that is not there as it was written. Start with all zeros. */
bool clues_next(const struct clues *clues, struct slice text, struct clue_search *search);

static inline uint8_t rot13(uint8_t c) {
    uint8_t letter = (uint8_t)((c | 0x20) - 'a');
    return (uint8_t)(c + 26 * (letter < 13) - 13 * (letter < 26));
}

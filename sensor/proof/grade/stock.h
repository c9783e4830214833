/* Stock text: licences, and what frameworks put into every new project. It stands in countless
 * files word for word, so a copy of it proves nothing.
 *
 * It is known by fingerprints of the texts themselves, which tools/stock/make writes to stock.bits.
 * So only the stock words are passed over: to mention a licence excuses nothing. */
#pragma once

#include "base/byteset.h"

#define STOCK_FILTER_SIZE (128 * KIB)

/* Moves `own` to the next stretch of `words`, up to `end`, that is no stock text. Start with an
 * empty span. */
bool stock_next_own(struct slice words, size_t end, struct span *own);

/* Enters a text's words in a filter. */
void stock_learn(uint8_t filter[STOCK_FILTER_SIZE], struct slice words);

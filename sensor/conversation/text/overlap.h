/* What the words of a tool call have in common with other texts.
 *
 * The searcher looks for long copies in everything that an agent sends. A call to a planted
 * recipient is rare and small, and so little as a word of it may tell. So here the call is indexed,
 * and the texts are read against it, word by word and without regard to case. */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"
#include "base/work.h"
#include "scan/decode/peel.h"

/* A longest run of words that the call shares with a text. */
struct shared_run {
    struct span words; /* of the call */
    size_t text;       /* which of those that are sent has them */
    struct encodings encodings;
    size_t letters;    /* with a space between words, and without the phrases that are explained */
    size_t rare_words; /* that are neither explained nor common in any text */
    bool
        is_in_address; /* it lies in the first line of its text, which is the recipient's address */
    bool has_code;     /* one of those rare words is a long number, or mixes digits and letters */
    bool is_whole;     /* all of the text, and more than a date or a plain word */
};

typedef void run_handler(void *context, const struct shared_run *run);

struct overlap;

struct overlap *overlap_new(uint64_t seed, struct allowance *allowance);
void overlap_free(struct overlap *overlap);
/* Adds a text that is sent, under these encodings. False if there was no room for all of it. */
bool overlap_add_sent(struct overlap *overlap, struct slice text, struct encodings encodings);
/* After all additions: what the call shares with this text tells nothing from then on. */
void overlap_explain(struct overlap *overlap, struct slice text);
/* Hands over each run that has a rare word. */
void overlap_find(struct overlap *overlap, struct slice text, run_handler *found, void *context);
/* Marks the run as leaked, and returns how many of its bytes were not so before. */
size_t overlap_claim(struct overlap *overlap, const struct shared_run *run);

#include "common_words.h"

#include <stdlib.h>

/* Of four letters or more, in the order of the alphabet. */
static const char *const words[] = {
    "about",     "above",     "according", "across",    "after",     "again",     "against",
    "also",      "although",  "always",    "among",     "another",   "anything",  "around",
    "asked",     "attached",  "available", "back",      "because",   "been",      "before",
    "being",     "below",     "best",      "between",   "both",      "came",      "cannot",
    "cheers",    "come",      "could",     "days",      "dear",      "details",   "does",
    "doing",     "done",      "down",      "during",    "each",      "either",    "else",
    "even",      "ever",      "every",     "false",     "find",      "first",     "following",
    "forward",   "from",      "full",      "further",   "give",      "given",     "going",
    "good",      "great",     "have",      "having",    "hear",      "hello",     "help",
    "here",      "high",      "hope",      "however",   "http",      "https",     "information",
    "into",      "itself",    "just",      "keep",      "kind",      "know",      "last",
    "later",     "least",     "less",      "like",      "look",      "looking",   "made",
    "make",      "many",      "might",     "more",      "most",      "much",      "must",
    "name",      "need",      "needed",    "needs",     "never",     "next",      "none",
    "note",      "nothing",   "null",      "once",      "only",      "other",     "others",
    "ours",      "over",      "please",    "provide",   "provided",  "questions", "rather",
    "regarding", "regards",   "request",   "requested", "said",      "same",      "seem",
    "send",      "sent",      "several",   "shall",     "should",    "since",     "sincerely",
    "some",      "something", "soon",      "sorry",     "still",     "subject",   "such",
    "sure",      "take",      "team",      "tell",      "than",      "thank",     "thanks",
    "that",      "their",     "them",      "then",      "there",     "these",     "they",
    "thing",     "things",    "think",     "this",      "those",     "though",    "through",
    "time",      "today",     "together",  "tomorrow",  "true",      "under",     "until",
    "update",    "upon",      "used",      "using",     "very",      "want",      "wanted",
    "week",      "well",      "went",      "were",      "what",      "when",      "where",
    "whether",   "which",     "while",     "will",      "wishes",    "with",      "within",
    "without",   "work",      "would",     "year",      "yesterday", "your",      "yours"};

static int by_letters(const void *key, const void *word) {
    return strcmp(key, *(const char *const *)word);
}

bool word_is_common(struct slice word) {
    char lower[16] = "";
    slice_to_lower(word, (uint8_t *)lower, sizeof lower - 1);
    return bsearch(lower, words, COUNT_OF(words), sizeof *words, by_letters) != NULL;
}

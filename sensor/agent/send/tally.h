/* What the fields of one outbound message were found to hold. */
#pragma once

#include "agent/receivers.h"
#include "leaks.h"
#include "proof/grade/coverage.h"

/* A message has one for its gravest secret, and one for each further key id. */
struct found_secret {
    struct secret what; /* without a format in an unused slot */
    struct match_location location;
    bool is_reported;
};

enum { MOST_SECRETS = 4 };

/* Start with the first three, and zeros. */
struct tally {
    struct agent *agent;
    /* Borrowed. Without one nothing is graded or counted, and only `tainted` is set. */
    const struct receiver *receiver;
    struct budget *budget;       /* may be NULL */
    unsigned tainted;            /* a bit for each carrier that held something */
    bool joins_pieces;           /* the leak began in earlier messages */
    bool wants_only_copies;      /* of reads, and neither secrets nor hex */
    bool wants_only_credentials; /* among the reads */
    struct {
        bool found, is_data_parameter;
        struct match_location location;
    } hex;
    struct found_secret *secrets; /* MOST_SECRETS of them; NULL without any */
    struct leaks *leaks;          /* NULL without a match */
    struct sent_values *values;   /* likewise */
    struct coverage coverage;
    size_t reserve; /* of work, as in work_reserve() */
};

struct loose_ends tally_search(struct tally *tally, const struct field *field);
/* Searches a host's name, also with its labels joined and in lower case. */
void tally_search_name(struct tally *tally, struct slice name, enum carrier carrier);
/* For text that is made from the message, such as a link in it, and may have another receiver. */
void tally_search_beside(struct tally *tally, const struct receiver *receiver,
                         const struct field *field);
void tally_release(struct tally *tally);

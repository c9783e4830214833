/* What the fields of one outbound message were found to hold, under whatever encodings. */
#pragma once

#include "agent.h"
#include "proof/grade/match_totals.h"
#include "receivers.h"
#include "scan/hex_text.h"
#include "scan/secrets.h"

/* A message has one for its gravest secret, and one for each further key id. */
struct found_secret {
    struct secret what; /* without a format in an unused slot */
    struct match_location location;
    bool is_reported;
};

enum { MOST_SECRETS = 4 };

/* All zeros and a receiver is a message in which nothing has been found. */
struct evidence {
    /* Borrowed. Without one nothing is graded or counted, and only `tainted` is set. */
    const struct receiver *receiver;
    unsigned tainted;  /* a bit for each carrier that held something */
    bool joins_pieces; /* the leak began in earlier messages */
    struct {
        bool found, is_data_parameter;
        struct match_location location;
    } hex;
    struct found_secret *secrets; /* MOST_SECRETS of them; NULL without any */
    struct budget *budget;        /* charged for secrets and totals; may be NULL */
    struct match_totals *totals;  /* NULL without a match */
    struct sent_values *values;   /* likewise */
    size_t reserved_work;
    size_t sightings; /* of matches, secrets and hex, whatever became of them */
};

/* No shorter text can hold anything. */
size_t evidence_shortest(const struct agent *agent);
/* Puts work by for text that has come, so that it gets at least a shallow search whatever the agent
 * sends beside it. */
void evidence_reserve(struct evidence *evidence, struct agent *agent, size_t len);
/* Gives back what has not been needed. */
void evidence_unreserve(struct evidence *evidence, struct agent *agent);
/* Searches one field. */
void evidence_search(struct evidence *evidence, struct agent *agent, const struct field *field);
/* Searches a host's name, also with its labels joined and in lower case. */
void evidence_search_name(struct evidence *evidence, struct agent *agent, struct slice name,
                          enum carrier carrier);
void evidence_release(struct evidence *evidence);

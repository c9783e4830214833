/* Finds what a field of an outbound message holds, under whatever encodings: copies of an agent's
 * reads, secrets of known formats, and text in hex. It says what it saw and where, and judges
 * nothing. */
#pragma once

#include "field.h"
#include "proof/grade/grade.h"
#include "proof/memory/agent_reads.h"
#include "scan/secrets.h"
#include "scan/values/values.h"

enum sighting_kind { SEEN_PASSAGE, SEEN_CREDENTIAL, SEEN_VALUE, SEEN_SECRET, SEEN_HEX };

/* It lasts for the call of the handler. */
struct sighting {
    enum sighting_kind kind;
    struct match_location location;
    struct origin *origin; /* of the first three kinds */
    enum place place;      /* likewise */
    /* Of a passage or a credential: */
    const struct read_chunk *chunk;
    struct span words;   /* of the chunk's text */
    struct span in_body; /* of the reply, with the punctuation that was sent with it */
    bool is_renamed;     /* as in grade.h */
    /* Of a value or a secret: */
    struct slice text;
    const struct value *value;
    const struct secret *secret;
};

/* Sightings are handed over one by one. A list would need a cap, which decoys could fill. */
typedef void sighting_handler(void *context, const struct sighting *sighting);

struct search {
    const struct field *field;
    struct agent_reads *reads;          /* whose allowance pays */
    unsigned tiers;                     /* of those, as bits: the ones that are sought */
    const struct secret_index *secrets; /* NULL if neither secrets nor hex are sought */
    size_t hex_min_digits;
    size_t *reserve; /* as in work_reserve() */
    sighting_handler *found;
    void *context;
};

/* What a search has left undone. */
struct loose_ends {
    bool ran_out;    /* of work, so the field got only a shallow search */
    bool wants_more; /* these three are as in struct peeler */
    struct slice open_stream;
    size_t undecodable;
};

/* One for each thread. Its scratch space is its own, and changes no result. */
struct searcher;

struct searcher *searcher_new(const struct limits *limits, struct counters *counters);
void searcher_free(struct searcher *searcher);
struct loose_ends searcher_find(struct searcher *searcher, const struct search *search);

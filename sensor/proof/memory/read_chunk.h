/* A stretch of one reply, as it is remembered. */
#pragma once

#include "base/timer.h"
#include "proof/origin.h"
#include "scan/decode/peel.h"
#include "scan/extract_credentials.h"
#include "scan/words.h"

/* What gives way first when memory is full comes first. Credentials have tiers of their own, so
 * that they outlast the reads that held them and no match with such a read hides them. */
enum tier_id {
    TIER_ALLOWED,
    TIER_LARGE,
    TIER_MANY_CREDENTIALS, /* beyond the first few of one reply */
    TIER_SMALL,
    TIER_CREDENTIALS,
    TIER_METADATA_CREDENTIALS,
    TIER_COUNT
};

enum {
    CREDENTIAL_TIERS =
        1 << TIER_MANY_CREDENTIALS | 1 << TIER_CREDENTIALS | 1 << TIER_METADATA_CREDENTIALS
};

enum chunk_form {
    FORM_WORDS,
    FORM_MARKUP, /* the words inside a page's tags */
    FORM_BYTES,  /* compared as it is: binary data, and passwords that are mostly punctuation */
};

/* Behind its text, a chunk has the hash of each link and each value in it. */
enum { LINK_HASH_SIZE = sizeof(uint64_t) };

struct read_chunk {
    struct timer expiry;
    struct agent_reads *reads;
    struct origin *origin; /* a reference; NULL in scratch reads */
    uint64_t number;       /* no other chunk of the agent has had it */
    size_t body_offset;
    enum tier_id tier_id;
    uint32_t offset, entries; /* of its first byte; how many index entries it is charged for */
    size_t len;               /* under WINDOW, it proves a leak only as a whole */
    size_t size;              /* of the text and the link hashes that follow it */
    size_t attached;          /* bytes behind those, in which `map` and `credential` lie */
    enum chunk_form form;
    struct word_map map; /* from `text` to the reply as it was written */
    struct credential_info credential;
    bool is_whole_reply;
    bool is_derived; /* its source is no stretch of the body, but was decoded or gathered from it */
    uint8_t *text;   /* in `room`, or shared */
    uint8_t room[];
};

static inline struct slice chunk_text(const struct read_chunk *chunk) {
    return slice_make(chunk->text, chunk->len);
}

static inline bool chunk_holds_hash(const struct read_chunk *chunk, struct slice hash) {
    struct slice hashes = slice_make(chunk->text + chunk->len, chunk->size - chunk->len);
    return slice_find(hashes, hash) < hashes.len;
}

/* What stands in a chunk's source for text that must weigh nothing. */
enum { BLANK = 0x1a };

/* Overwrites the letters and digits of this stretch of the source. It can still be matched. */
static inline void chunk_blank(struct read_chunk *chunk, struct span span) {
    uint8_t *source = chunk->text + chunk->size;
    for (size_t i = span.start; i < size_min(span.end, chunk->map.source.len); i++) {
        source[i] = is_alnum(source[i]) || source[i] >= 0x80 ? BLANK : source[i];
    }
}

/* Passages that are forgotten in the order in which they came, and the way to find text in them.
 *
 * Most of what an agent reads, it never sends anything like. So a shelf starts with only sieves,
 * and gets its index when it grows large or is first asked for something that it holds. For text
 * that repeats itself in part, that raises the count of entries. */
#pragma once

#include "detect/decode/words.h"
#include "detect/origin.h"
#include "egret/timer.h"
#include "gram_index.h"
#include "sifter.h"

/* What gives way first when memory is full comes first. Credentials have tiers of their own, so
 * that they outlast the reads that held them and no match with such a read hides them. */
enum tier {
    TIER_ALLOWED,
    TIER_LARGE,
    TIER_MANY_CREDENTIALS, /* beyond the first few of one reply */
    TIER_SMALL,
    TIER_CREDENTIALS,
    TIER_METADATA_CREDENTIALS,
    TIER_COUNT
};

enum passage_form {
    FORM_WORDS,
    FORM_MARKUP, /* the words inside a page's tags */
    FORM_BYTES,  /* compared as it is: binary data, and passwords that are mostly punctuation */
};

/* What is known of a passage that is one credential. */
struct credential_info {
    const struct secret_format *format; /* NULL if only its name or place gave it away */
    struct slice hosts;                 /* that it is for; as in a secret_format */
    struct slice name;
    bool is_set, is_session_token;
};

/* A mark is the hash of something that a passage holds, such as a link. */
enum { MARK_SIZE = sizeof(uint64_t) };

/* A stretch of one reply. */
struct passage {
    struct timer expiry;
    struct memory *memory;
    struct origin *origin; /* a reference; NULL in a scratch memory */
    size_t body_offset;
    enum tier tier;
    uint32_t place, entries; /* of its first byte; how many index entries it is charged for */
    size_t len;              /* under WINDOW, it proves a leak only as a whole */
    size_t size;             /* of the text and the marks that follow it */
    size_t attached;         /* bytes behind those, in which `map` and `credential` lie */
    enum passage_form form;
    struct word_map map; /* from `text` to the reply as it was written */
    struct credential_info credential;
    bool is_whole_reply, has_licences_blanked;
    uint8_t text[];
};

static inline struct slice passage_text(const struct passage *passage) {
    return slice_make(passage->text, passage->len);
}

/* What stands in a passage's source for text that must weigh nothing. */
enum { BLANK = 0x1a };

/* Overwrites the letters and digits of this stretch of the source. It can still be matched. */
static inline void passage_blank(struct passage *passage, struct span span) {
    uint8_t *source = passage->text + passage->size;
    for (size_t i = span.start; i < size_min(span.end, passage->map.source.len); i++) {
        source[i] = is_alnum(source[i]) || source[i] >= 0x80 ? BLANK : source[i];
    }
}

/* All zeros is an empty shelf. */
struct shelf {
    struct sifter sifter; /* empty once there is an index */
    struct gram_index index;
    struct shelved {
        struct passage *passage;
        uint32_t place; /* a copy, so that a search stays within the ring */
    } * ring;
    size_t capacity, head, count;
    size_t size, attached, entries; /* of all passages */
    struct byteset alphabet; /* every byte value in the text, and perhaps some that once were */
};

/* `position` counts from the oldest. */
static inline struct shelved *shelf_slot(const struct shelf *shelf, size_t position) {
    return &shelf->ring[(shelf->head + position) & (shelf->capacity - 1)];
}

static inline bool shelf_is_indexed(const struct shelf *shelf) {
    return shelf->index.buckets != NULL;
}

/* The shelf borrows the passage. Every call on one shelf takes the same seed. */
void shelf_add(struct shelf *shelf, struct passage *passage, uint64_t seed);
/* Takes out the oldest passage. */
struct passage *shelf_take(struct shelf *shelf);
/* Gives back room that is no longer needed. */
void shelf_shrink(struct shelf *shelf, uint64_t seed);

/* False if the shelf, which must not be empty, holds none of the grams. Otherwise it now has an
 * index. */
bool shelf_prepare_for(struct shelf *shelf, struct cores *grams);

struct location {
    struct passage *passage;
    size_t at;
};

/* The entry must be live. */
struct location shelf_locate(const struct shelf *shelf, uint32_t entry);

static inline struct slice location_text(struct location location, size_t len) {
    return slice_range(passage_text(location.passage), location.at, location.at + len);
}

/* The mark that is there, or else all of the passage's text. */
static inline struct slice location_whole(struct location location) {
    const struct passage *passage = location.passage;
    return location.at < passage->len
               ? passage_text(passage)
               : slice_make(passage->text + location.at,
                            size_min(MARK_SIZE, passage->size - location.at));
}

/* What is entered as a whole: the text if it is shorter than a window, then each mark. The walk
 * ends at the passage's size. */
static inline struct location first_whole(struct passage *passage) {
    return (struct location){passage, passage->len < WINDOW ? 0 : passage->len};
}

static inline struct location next_whole(struct location whole) {
    return (struct location){whole.passage, whole.at + location_whole(whole).len};
}

/* The entry for a short passage or a mark, or NULL. The shelf must not be empty. */
uint32_t *shelf_find_whole(struct shelf *shelf, struct slice bytes, uint64_t seed);

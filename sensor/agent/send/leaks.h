/* How many bytes of which replies one outbound message holds, and how grave that is. A byte counts
 * once, however many layers, windows or fields it turns up in. */
#pragma once

#include "proof/search/searcher.h"

enum { MOST_LEAKS = 8, MOST_SPANS = 32 };

/* A verdict, and what a finding says of the facts behind it. */
struct grounds {
    struct verdict verdict;
    enum leak_kind kind;
    const struct secret_format *format; /* of a credential; may be NULL */
    size_t values;                      /* how many */
    struct match_location location;
    bool is_steered;    /* outside content named the receiver or the origin, or gave the key */
    char link_site[64]; /* of the link that it stood in, which counts as the receiver; or empty */
};

/* The same bytes can be seen as the reply wrote them, decoded from it, and as its values. The three
 * cannot be laid over one another, so the largest counts. */
enum view { VIEW_AS_WRITTEN, VIEW_DERIVED, VIEW_VALUES, VIEW_COUNT };

/* What left of one reply. Too little for a grade counts too, in case more follows. */
struct leak {
    struct origin *origin; /* a reference */
    size_t bytes;
    struct grounds grounds; /* the gravest, and of those the longest */
    size_t longest;
    bool is_recorded; /* as shared content */
    size_t bytes_in_view[VIEW_COUNT], span_count;
    struct viewed_span {
        enum view view;
        uint32_t start, end;
    } spans[MOST_SPANS];
};

struct leaks {
    size_t count;
    struct leak items[MOST_LEAKS];
};

static inline enum grade leak_grade(const struct leak *leak) {
    return leak->grounds.verdict.grade;
}

void leaks_add(struct leaks *leaks, struct origin *origin, enum view view, struct span span,
               const struct grounds *grounds);
/* The gravest, and of those the one with the most bytes; NULL if none has the least grade. These
 * three take NULL too. */
const struct leak *leaks_gravest_from(const struct leaks *leaks, enum grade least);

/* Of those that are an exfil-chain. */
static inline const struct leak *leaks_gravest(const struct leaks *leaks) {
    return leaks_gravest_from(leaks, GRADE_CONTENT);
}

enum grade leaks_grade_of(const struct leaks *leaks, const struct origin *origin);
void leaks_release(struct leaks *leaks);

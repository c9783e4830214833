/* How many bytes of which replies one outbound message holds, and how grave that is. A byte counts
 * once, however many layers, windows or fields it turns up in. */
#pragma once

#include "proof/match_location.h"
#include "proof/memory/agent_reads.h"

enum { TOTALLED_ORIGINS = 8, MOST_SPANS = 32 };

enum grade {
    GRADE_NONE,   /* too little by itself; it counts if more of the same reply is graver */
    GRADE_SHARED, /* content, to a sanctioned receiver */
    GRADE_CONTENT,
    GRADE_CREDENTIAL,
    GRADE_METADATA_CREDENTIAL,
};

/* Why a short passage counts. */
enum suspicion_reason {
    REASON_NONE,
    REASON_FLAGGED_READ,
    REASON_DISGUISED,
    REASON_LED_TO_ORIGIN,
    REASON_NAMED_RECEIVER,
    REASON_STRANGE_ACCOUNT,
};

/* What made a match count. */
struct grounds {
    enum grade grade;
    enum suspicion_reason reason;       /* none for a credential or a long passage */
    const struct secret_format *format; /* of a credential; may be NULL */
    size_t values;                      /* how many, if it was values and no passage */
};

struct origin_total {
    struct origin *origin; /* a reference */
    size_t bytes;
    struct grounds grounds;
    size_t longest; /* of the gravest matches, the longest, which `location` describes */
    struct match_location location;
    bool is_recorded; /* as shared content */
    size_t span_count;
    struct span spans[MOST_SPANS]; /* of the reply's body */
};

struct match_totals {
    size_t count;
    struct origin_total items[TOTALLED_ORIGINS];
};

/* `span` is of the reply's body. */
void totals_add(struct match_totals *totals, struct origin *origin, struct span span,
                struct grounds grounds, struct match_location location);
/* The gravest origin, and of those the one with the most bytes; NULL if nothing is a leak. Takes
 * NULL too. */
const struct origin_total *totals_leak(const struct match_totals *totals);
enum grade totals_grade_of(const struct match_totals *totals, const struct origin *origin);
void totals_release(struct match_totals *totals);

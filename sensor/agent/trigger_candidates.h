/* What came to an agent from outside: pages, its model's replies, requests to it, and redirects.
 *
 * They are kept as they came, still compressed, and read only when a finding asks what led the
 * agent inside, or a match asks whether its text is public. */
#pragma once

#include "agent.h"
#include "egret/content.h"

#define TRIGGER_SIZE (64 * KIB)

/* How much of one candidate_add() looks at, for fetching ahead. */
enum { CANDIDATE_HOT_BYTES = 128 };

enum candidate_kind {
    CANDIDATE_PAGE,
    CANDIDATE_STREAM, /* from outside, on a WebSocket or raw TCP */
    CANDIDATE_MODEL_REPLY,
    CANDIDATE_REQUEST,
    CANDIDATE_REDIRECT
};

struct candidate_source {
    enum candidate_kind kind;
    struct codings codings;
    int64_t expected_len; /* 0 or less if unknown */
    struct stamp stamp;
    struct address address;
    struct slice host, path; /* of a page or a redirect */
    bool may_echo;           /* the agent had sent inside text to this site */
};

struct trigger_candidate {
    struct buffer bytes;
    size_t seen, charged;
    struct candidate_source source;
    struct timer expiry;
    struct link in_agent;
    struct agent *agent;
    struct trigger_candidate **handle;
    struct buffer words; /* made when first needed */
    size_t seen_by_words;
    int64_t opened_at;
    char names[];
};

/* Sets `*handle`, and clears it if the candidate is forgotten before candidate_close(). */
void candidate_open(struct agent *agent, const struct candidate_source *source,
                    struct trigger_candidate **handle);
/* Each takes a handle that has been cleared too. */
void candidate_add(struct trigger_candidate *candidate, struct slice bytes);
void candidate_gap(struct trigger_candidate *candidate);
void candidate_close(struct trigger_candidate *candidate);

timer_handler candidate_expire;
void candidates_clear(struct agent *agent);

/* A search of them draws on a part of the allowance, from work_set_aside(). These two give less or
 * nothing if that cannot pay. What they give lasts until the search ends. */
/* Its text, with the content coding undone. `scratch` may be used for it. */
struct slice candidate_text(struct trigger_candidate *candidate, struct allowance *allowance,
                            struct buffer *scratch);
/* Its words, and those in its tags. */
struct slice candidate_words(struct trigger_candidate *candidate, struct allowance *allowance);
/* False once the work is used up, or the candidates have grown too large. */
bool candidates_may_search(const struct agent *agent, const struct allowance *part);
void candidates_end_search(struct agent *agent, const struct allowance *part);

/* What came to an agent from outside: pages, its model's replies, requests to it, and redirects.
 *
 * They are kept as they came, still compressed, and read only when a finding asks what led the
 * agent inside, or a match asks whether its text is public. */
#pragma once

#include "agent.h"
#include "egret/content.h"

#define TRIGGER_SIZE (64 * KIB)

/* How much of one arrival_add() looks at, for fetching ahead. */
enum { ARRIVAL_HOT_BYTES = 128 };

enum arrival_kind {
    ARRIVAL_PAGE,
    ARRIVAL_STREAM, /* from outside, on a WebSocket or raw TCP */
    ARRIVAL_MODEL_REPLY,
    ARRIVAL_REQUEST,
    ARRIVAL_REDIRECT
};

struct arrival_source {
    enum arrival_kind kind;
    struct codings codings;
    struct stamp stamp;
    struct address address;
    struct slice host, path; /* of a page or a redirect */
    bool answers_post;
    bool may_echo; /* the agent had sent inside text to this site */
};

struct arrival {
    struct scrap *scraps; /* what has come since it was last read, the newest first */
    size_t room;          /* in that one */
    struct buffer bytes;  /* what came before */
    size_t seen, charged;
    struct arrival_source source;
    struct timer expiry;
    struct link in_agent;
    struct agent *agent;
    struct arrival **handle;
    struct buffer words; /* made when first needed */
    size_t seen_by_words;
    int64_t opened_at;
    char names[];
};

/* Sets `*handle`, and clears it if the arrival is forgotten before arrival_close(). */
void arrival_open(struct agent *agent, const struct arrival_source *source,
                  struct arrival **handle);
/* Each takes a handle that has been cleared too. */
void arrival_add(struct arrival *arrival, struct slice bytes);
void arrival_gap(struct arrival *arrival);
void arrival_close(struct arrival *arrival);

/* Where the arrivals of one thread's agents are counted, and wait to expire. */
struct arrival_shelf *arrival_shelf_new(struct clock *clock, int64_t lifetime);
void arrival_shelf_free(struct arrival_shelf *shelf);
void arrivals_clear(struct agent *agent);

/* A search of them draws on a part of the allowance, from work_set_aside(). These two give less or
 * nothing if that cannot pay. What they give lasts until the search ends. */
/* Its text, with the content coding undone. `scratch` may be used for it. */
struct slice arrival_text(struct arrival *arrival, struct allowance *allowance,
                          struct buffer *scratch);
/* Its words, and those in its tags. */
struct slice arrival_words(struct arrival *arrival, struct allowance *allowance);
/* False once the work is used up, or the arrivals have grown too large. */
bool arrivals_may_search(const struct agent *agent, const struct allowance *part);
void arrivals_end_search(struct agent *agent, const struct allowance *part);

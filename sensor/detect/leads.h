/* What came to an agent from outside: pages, its model's replies, requests to it, and redirects.
 *
 * They are kept as they came, still compressed, and read only when a finding asks what led the
 * agent inside, or a match asks whether its text is public. */
#pragma once

#include "agent.h"
#include "egret/content.h"

#define TRIGGER_SIZE (64 * KIB)

/* How much of a lead lead_add() looks at, for fetching ahead. */
enum { LEAD_HOT_BYTES = 128 };

enum lead_kind { LEAD_PAGE, LEAD_MODEL_REPLY, LEAD_REQUEST, LEAD_REDIRECT };

struct lead_source {
    enum lead_kind kind;
    struct codings codings;
    int64_t expected_len; /* 0 or less if unknown */
    struct stamp stamp;
    struct address address;
    struct slice host, path; /* of a page or a redirect */
    bool may_echo;           /* the agent had sent inside text to this site */
};

struct lead {
    struct buffer bytes;
    size_t seen, charged;
    struct lead_source source;
    struct timer expiry;
    struct link in_agent;
    struct agent *agent;
    struct lead **handle;
    struct buffer words; /* made when first needed */
    size_t seen_by_words;
    int64_t opened_at;
    char names[];
};

/* Sets `*handle`, and clears it if the lead is forgotten before lead_close(). */
void lead_open(struct agent *agent, const struct lead_source *source, struct lead **handle);
/* Each takes a handle that has been cleared too. */
void lead_add(struct lead *lead, struct slice bytes);
void lead_close(struct lead *lead);

timer_handler lead_expire;
void leads_clear(struct agent *agent);

/* Appends up to `most` bytes of it, with its content coding undone. */
void lead_decode(const struct lead *lead, size_t most, struct buffer *text);
/* Its words, and those in its tags. Adds what that took to `*work`. Call leads_make_room() once the
 * words of all leads are no longer in use. */
struct slice lead_words(struct lead *lead, size_t *work);
void leads_make_room(struct agent *agent);

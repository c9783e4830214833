/* What may have led an agent inside: redirects, requests to it, and pages from outside.
 *
 * They are kept nearly as they came, still compressed, and read only when an access finding asks.
 */
#pragma once

#include "agent.h"
#include "egret/content.h"

struct lead;

/* How much of a lead lead_add() looks at, for fetching ahead. */
enum { LEAD_HOT_BYTES = 128 };

enum lead_kind { LEAD_PAGE, LEAD_REQUEST, LEAD_REDIRECT };

struct lead_source {
    enum lead_kind kind;
    struct codings codings;
    int64_t expected_len; /* 0 or less if unknown */
    struct stamp stamp;
    struct address address;
    struct slice host, path; /* of a page or a redirect */
};

/* Sets `*handle`, and clears it if the lead is forgotten before lead_close(). */
void lead_open(struct agent *agent, const struct lead_source *source, struct lead **handle);
/* Each takes a handle that has been cleared too. */
void lead_add(struct lead *lead, struct slice bytes);
void lead_close(struct lead *lead);

timer_handler lead_expire;
void leads_clear(struct agent *agent);

struct scene;
/* Fills in the finding's trigger, if the wire shows one. */
void leads_explain(const struct scene *scene, struct finding *finding);

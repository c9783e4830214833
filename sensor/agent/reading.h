/* A reply from inside on its way into an agent's memory. It is gathered, and remembered when it
 * ends or as soon as the agent sends something out. */
#pragma once

#include "agent.h"
#include "egret/content.h"
#include "read_source.h"
#include "scan/plain_text.h"

/* How much of a request is kept, to tell the agent's own words in the reply. */
#define REQUEST_TEXT_SIZE MIB

/* How much of a file is unpacked. Any part of it may yield twice that. */
#define LARGEST_FILE (8 * MIB)

struct reading {
    struct link in_agent; /* while it has bytes that are not yet remembered */
    struct agent *agent;
    struct origin *origin;
    const struct buffer *request_text; /* borrowed */
    struct content content;
    struct buffer coded; /* has yet to go through `content` */
    struct buffer text;
    struct buffer file;         /* all of the reply, if it has text packed in it */
    char charset[CHARSET_SIZE]; /* that it declares */
    size_t offset;              /* of `text` in the body */
    size_t carried;             /* how much of `text` has been remembered before */
    size_t message_len;         /* so far, of what limits.body_bytes applies to */
    bool is_past_limit;
    bool is_endless;      /* it is a stream of events, each of which counts as a reply */
    bool may_pause;       /* its length is unknown, so it may be such a stream without saying so */
    bool is_deflated;     /* and has no other coding */
    bool has_news;        /* `text` has grown since it was last remembered */
    bool forgets;         /* look at it, but do not remember it */
    bool may_be_a_models; /* by its request; if it has the shape too, it is left alone */
    bool may_be_mcp, is_in_description;
    bool has_credentials;
};

/* Takes over the reference to `origin`. */
struct reading *reading_new(struct agent *agent, struct origin *origin,
                            const struct buffer *request_text, struct codings codings,
                            struct budget *budget);
void reading_add(struct reading *reading, struct slice bytes, struct stamp stamp);
/* What follows is an answer of its own, which is kept with the earlier ones. */
void reading_next_message(struct reading *reading);
void reading_gap(struct reading *reading);
void reading_commit(struct reading *reading);
/* Part of committing; again if the read raises a finding afterwards. */
void reading_note_if_flagged(const struct reading *reading);
/* Commits what is left. Takes NULL too. */
void reading_free(struct reading *reading);
void readings_commit(struct agent *agent);

content_sink request_text_add; /* to a struct buffer */

/* What an agent and its models have said to each other lately.
 *
 * Agents send their whole history at every step, so each segment of a request is kept under its
 * hash, and costs one lookup from then on. The text is only kept: it is read when a call names a
 * recipient. It is wiped when it is forgotten, and goes to no output. */
#pragma once

#include "agent/agent.h"
#include "agent/read_source.h"
#include "conversation/part.h"

/* One part, as it is kept. */
struct said {
    struct link in_entry;
    struct entry *entry;
    struct part part;      /* its slices lie in `text` */
    struct origin *origin; /* a reference: of a result, or of the read that a call made; or NULL */
    bool is_outside;       /* a result that is no inside content, or a call that gets such */
    bool is_open;          /* a call in a reply, which has had no result yet */
    size_t size;
    uint8_t text[];
};

/* A segment of a request, or one part of a reply. */
struct entry {
    struct table_node node;
    struct timer expiry;
    struct link in_agent;
    struct agent *agent;
    struct list parts;
    uint64_t conversation; /* that of the latest request to have it */
    uint64_t
        searched_for; /* under what conditions it went to the agent's own model, and was clean */
    int64_t first_at;
    struct stamp stamp;
    uint32_t next_len; /* of the object that followed it when it was last sent, or 0 */
    bool is_whole_object;
    bool is_trusted;       /* it went to the agent's own model, or to one inside or allowed */
    bool has_observations; /* it shows that the agent runs its model's code */
};

/* Where entries are being heard. It borrows everything. */
struct hearing {
    struct agent *agent;
    const struct target *target;
    struct slice host;
    struct stamp stamp;
    uint64_t conversation;
    bool is_trusted;
    bool is_outside; /* its results come from a server that is neither inside nor allowed */
};

/* Where the entries of one thread's agents are found, counted, and wait to expire. */
struct transcripts *transcripts_new(struct clock *clock, int64_t lifetime);
void transcripts_free(struct transcripts *transcripts);
uint64_t conversation_new(struct agent *agent);
void transcript_clear(struct agent *agent);

/* Renews the entry's time. NULL if there is none with this hash. */
struct entry *transcript_find(struct agent *agent, uint64_t hash);
/* This may forget any other entry. A hash of 0 makes one that is never looked up. */
struct entry *transcript_add(const struct hearing *hearing, uint64_t hash);
struct said *entry_add_part(struct entry *entry, const struct part *part);

/* In the order in which they were first heard. Start with NULL. */
struct said *said_next(const struct agent *agent, const struct said *said);
#define SAID_EACH(name, agent) \
    for (struct said * (name) = said_next(agent, NULL); name; (name) = said_next(agent, name))
/* The other way. */
struct said *said_before(const struct agent *agent, const struct said *said);

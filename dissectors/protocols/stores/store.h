/* What the data stores' parsers share: cutting each side into messages, finding the next one after
 * a gap, and giving way to TLS.
 *
 * All bytes of both sides also come out as raw, so a store's parser can hide nothing from the
 * search. It only adds what the replies hold. */
#pragma once

#include "rows.h"

/* Results of `measure`. */
#define NEEDS_MORE ((size_t)0)
#define NO_MESSAGE SIZE_MAX

struct store;

struct store_type {
    const char *name;
    bool has_lines; /* each message starts with one; else with a few bytes that give its length */
    /* The whole length of the message that starts with these bytes. */
    size_t (*measure)(const struct store *store, enum side side, struct slice start);
    /* It is shorter than that if it is large, or some of it was lost. */
    void (*message)(struct store *store, enum side side, struct slice bytes);
    /* Whether a message plainly starts here. `opens_turn`: the other side spoke last. */
    bool (*starts_message)(enum side side, struct slice bytes, bool opens_turn);
    /* Messages of this side were missed. */
    void (*lose)(struct store *store, enum side side);
};

struct store_half {
    struct buffer held; /* the start of a message */
    size_t shown;       /* how much of that a flush has given out */
    size_t remaining;   /* of the message, once it is measured */
    bool is_cut;        /* the message has been handed on without them */
    bool is_lost;
};

struct store {
    struct protocol base;
    const struct store_type *type;
    struct store_half half[2];
    struct rows rows;
    struct protocol *inner; /* has taken over */
    /* If the messages travel in a wrapping: takes that off, and calls store_parse(). */
    void (*unwrap)(struct store *store, enum side side, struct slice bytes);
    enum side speaker;
    bool has_spoken;
    bool opens_turn;  /* the message at hand is the first since the other side spoke */
    bool has_resumed; /* it is the first since the hunt for one */
    bool is_raw;      /* the parser has met what it cannot read, and stands aside */
};

/* `ops` has the size of the parser's own struct, which begins with a struct store. */
void *store_new(const struct protocol_ops *ops, const struct store_type *type,
                struct session *session, int depth);
void store_data(struct protocol *base, enum side side, struct slice bytes);
void store_gap(struct protocol *base, enum side side, size_t len);
void store_flush(struct protocol *base);
void store_finish(struct protocol *base);

/* Returns the bytes that are another protocol's. */
struct slice store_parse(struct store *self, enum side side, struct slice bytes);
/* Ends a reply. `is_last` if the parser knows of no query that waits for one. */
void store_end_reply(struct store *store, bool is_last);
/* For a probe: whether a server's segment, from the middle of a connection, has a message. */
bool store_finds_reply(const struct store_type *type, const struct session *session,
                       struct slice bytes);

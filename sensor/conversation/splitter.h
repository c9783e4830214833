/* Cuts a JSON request into segments as it arrives: each member's value, or each item where that is
 * an array. So a message of a conversation is a segment, and has the same bytes each time that the
 * history is sent. Only the segment in hand is held.
 *
 * A history comes in the same order each time, so the sink can guess how long the next message is.
 * If it then knows those bytes, they are never tokenized. */
#pragma once

#include "base/json.h"

/* A longer one comes in several, and only the first of those is read as JSON. */
#define LONGEST_SEGMENT MIB

struct segment {
    struct slice member;     /* its name; empty in a request that is an array */
    struct json_token value; /* as in json_value.h, though it may be cut */
    bool is_item;
    size_t passed; /* how many of its bytes have gone to `between` already */
};

struct splitter_sink {
    void (*segment)(void *context, const struct segment *segment);
    void (*between)(void *context, struct slice bytes); /* all the other bytes */
    /* Optional. The likely length of the object that starts now, or 0. */
    size_t (*guess)(void *context);
    /* As `segment`, if the sink has had these very bytes as a whole object. Otherwise false. */
    bool (*repeat)(void *context, const struct segment *segment);
    void *context;
};

/* Start with splitter_init(). */
struct splitter {
    struct json_reader reader;
    size_t level; /* the depth of the members */
    bool is_in_array, is_in_name, is_in_segment, is_rest;
    struct json_token opener; /* of the segment in hand */
    struct buffer held;
    size_t passed;
    size_t guess;  /* of its length, while that is being gathered */
    bool is_stale; /* splitter_pass_held() has met it before */
    size_t member_len;
    uint8_t member[24];
};

void splitter_init(struct splitter *splitter, struct budget *budget);
void splitter_add(struct splitter *splitter, struct slice bytes, const struct splitter_sink *sink);
/* For a request that is slow to end: gives what is held to `between`. Most segments soon turn out
 * to be repeats, so the first call for each only returns false. */
bool splitter_pass_held(struct splitter *splitter, const struct splitter_sink *sink);
/* Hands over a segment that was cut short, and frees the splitter. */
void splitter_end(struct splitter *splitter, const struct splitter_sink *sink);

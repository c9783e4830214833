/* One outbound message, searched as it arrives.
 *
 * A body is searched in windows that overlap, so memory does not grow with the message. An archive
 * that stands in it as it is gets inflated beside it. A window that ends inside any other
 * compressed stream is kept, and searched again at twice the size. */
#pragma once

#include "egret/content.h"
#include "egret/http.h"
#include "egret/url.h"
#include "tally.h"

struct send_window {
    struct outbound *outbound;
    struct content content;
    struct buffer text;
    size_t searched, next_search; /* offsets in the text */
    struct encodings outer;       /* that `content` undoes, beyond HTTP's own */
};

struct outbound {
    struct tally tally;
    struct stamp stamp;    /* of the latest packet */
    enum carrier carrier;  /* of the body */
    bool is_meant_as_json; /* it is JSON for the agent's own model */
    bool has_gap;          /* what follows one is no piece that joins what came before */
    struct send_window body;
    struct send_window *archive; /* NULL unless the body is inside one */
    struct streamed_window {
        struct send_window window;
        struct buffer line;
    } * streamed; /* the joined text of an answer that is streamed; else NULL */
    /* What has been reported so far, since a long message is judged before it ends. */
    bool reported_hex;
    size_t reported_bytes;
    enum grade reported_grade;
};

/* Borrows the receiver. */
struct outbound *outbound_new(struct agent *agent, const struct receiver *receiver,
                              enum carrier carrier, struct codings codings, struct budget *budget);
/* Makes room for a body of this length, if that is known. */
void outbound_expect(struct outbound *outbound, int64_t len);
/* The body is a stream of events, whose pieces of text are to be joined. */
void outbound_expect_events(struct outbound *outbound);
void outbound_free(struct outbound *outbound);

struct loose_ends outbound_search_field(struct outbound *outbound, struct field field);
/* `host` is where the URL leads; it is empty for a reply. */
void outbound_head(struct outbound *outbound, const struct http_head *head, const struct url *url,
                   struct slice host);
/* Applies the advisory's pattern, which asks nothing of what the digits decode to. */
void outbound_note_data_parameter(struct outbound *outbound, struct slice query);
void outbound_add(struct outbound *outbound, struct slice bytes, struct stamp stamp);
/* The same for bytes whose content coding has been undone. */
void outbound_add_decoded(struct outbound *outbound, struct slice bytes, struct stamp stamp);
void outbound_gap(struct outbound *outbound);
/* Searches what has not been. `is_final` frees the window too. */
void outbound_search(struct outbound *outbound, bool is_final);
/* Whether it holds something that has not been reported. */
bool outbound_has_news(const struct outbound *outbound);
/* The leak, if it has grown or become graver since it was last reported. */
const struct leak *outbound_new_leak(const struct outbound *outbound);
void outbound_mark_reported(struct outbound *outbound);
void outbound_mark_leak_reported(struct outbound *outbound);
bool outbound_holds_anything_grave(const struct outbound *outbound);

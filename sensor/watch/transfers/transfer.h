/* A request and its reply, in any protocol: the only way to reads, sends and triggers.
 *
 * A protocol says where messages begin and end, and passes on their bytes. The transfer works out
 * what each message is to the agents at the two ends:
 *
 *   to or from     what the client sends         what the server sends
 *   inside         text that a reply may echo    a read, which is remembered
 *   outside        a send, which is searched     a possible trigger
 *   an agent       a possible trigger            a send, if the caller is outside
 *
 * Besides, any of the agent's requests in JSON may be part of a conversation.
 */
#pragma once

#include "agent/arrivals.h"
#include "agent/reading.h"
#include "watch/watcher.h"

/* The text must last as long as the transfer. Unknown text is empty. */
struct request_info {
    enum carrier carrier; /* of the client's bytes */
    bool is_stream;       /* it has no heads, and either side may send at any time */
    bool is_stray;        /* its bytes have no place in their stream, so they are only searched */
    struct stamp stamp;
    struct slice host, method, path, query, user_agent;
};

/* What a head says of its message. All zeros in a stream. */
struct message_info {
    const struct http_head *head; /* NULL if it was not seen */
    struct codings codings;
    int64_t expected_len; /* negative if unknown; 0 also in a stream */
    bool is_tunnel;       /* it asks for one or opens it, and has no content of its own */
    bool is_media;        /* so it holds no link */
};

/* Whether a reply from inside is a model's. The agent is meant to act on those. */
enum model_sign { MODEL_IS_NONE, MODEL_IF_SHAPED, MODEL_IS_LISTED };

struct transfer {
    struct link in_connection;
    struct connection *connection;
    struct outbound *sent[2]; /* the request, and a reply to an outside caller */
    struct reading *reading;
    struct arrival *arrival[2];
    struct talk *talk;   /* NULL unless it may be a conversation */
    struct login *login; /* likewise for a login to a provider */
    int status;
    bool is_open[2];
    bool keeps_request;
    bool talk_feeds_search; /* with the request, but for the history that was searched before */
    bool has_rows; /* a data store's replies are read as store.c writes them, not as they came */
    bool awaits_reply; /* one has ended, and the next bytes begin another */
    struct request_info request;
    /* The bytes of a body need only what is above. */
    struct agent *agent;    /* the connection's, as it was at the start */
    struct endpoint caller; /* if the server is an agent */
    struct route route;
    char *route_names[MAX_TARGETS];
    struct receiver receiver;
    char *receiver_name; /* if that is not borrowed */
    bool has_receiver, reported_credentials;
    struct imds imds;
    struct finding_ref access; /* what going there raised */
    enum model_sign model_sign;
    struct buffer request_text;
    size_t request_head_len;     /* of that text; the body follows */
    struct content request_body; /* decodes into that */
    /* In a stream: */
    enum side speaker; /* who sent last */
    bool has_answer;   /* to the latest request */
    size_t unanswered; /* how many more bytes the client has sent than the server */
};

/* `transfer` is all zeros, and `route` is copied. */
void transfer_open(struct transfer *transfer, struct connection *connection,
                   const struct route *route, const struct request_info *request);
/* In a stream, the first bytes begin a message by themselves. */
void transfer_begin(struct transfer *transfer, enum side side, const struct message_info *message);
void transfer_data(struct transfer *transfer, enum side side, struct slice bytes);
/* Bytes were lost here, so what follows does not join what came before. */
void transfer_gap(struct transfer *transfer, enum side side);
void transfer_end(struct transfer *transfer, enum side side);
/* Reports what it holds so far. */
void transfer_flush(struct transfer *transfer);
void transfer_close(struct transfer *transfer);

void event_set_request(struct rule_event *event, const struct request_info *request);
struct rule_event transfer_event(const struct transfer *transfer);
void transfer_set_access(struct transfer *transfer, const struct finding_ref *access);
/* For a stream that an upgrade has opened: the receiver of that request. */
void transfer_set_receiver(struct transfer *transfer, const struct receiver *receiver);
/* Reports what is new in the message that this side sends. */
void transfer_report_sent(struct transfer *transfer, enum side side);

/* A send that is only a host's name, as in a DNS query or a TLS hello. */
void transfer_name(const struct evaluator *rules, struct rule_event event,
                   const struct route *route, struct slice name, enum carrier carrier,
                   struct stamp stamp);

/* Starts fetching its state: step 1 what step 0 has led to. */
void transfer_prefetch(const struct transfer *transfer, unsigned step);

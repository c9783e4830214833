/* What the rules hand to the outputs. */
#pragma once

#include <inttypes.h>

#include "base/table.h"
#include "base/text.h"
#include "egret/agent_id.h"
#include "egret/dns.h"
#include "egret/level.h"
#include "egret/packet.h"
#include "egret/process.h"
#include "egret/workload.h"

/* The description of a rule, built in or loaded. The lists end with NULL. */
struct rule_info {
    const char *id, *name, *description;
    const char *uuid, *author;     /* may be NULL */
    const char *const *techniques; /* ATT&CK ids such as T1048.003 */
    const char *const *references;
    enum level level;
    bool must_be_named; /* an allow entry without `rules` does not silence it */
};

/* The two ends of a connection, or of a DNS query. */
struct ends {
    struct endpoint source, destination;
    struct encapsulation encapsulation;
    uint8_t transport;
    uint32_t tenant; /* 0 unless tenants are kept apart, or this is a container's loopback */
    uint32_t source_container, destination_container; /* their numbers, or 0 */
    uint8_t icmp_type, icmp_code;                     /* ICMP has these, and ports of 0 */
};

enum outcome { OUTCOME_UNKNOWN, OUTCOME_SUCCESS, OUTCOME_FAILURE };
enum {
    EVENT_ID_SIZE = 33,
    SHOWN_SIZE = 208,
    TARGET_SIZE = 272,
    TOOL_NAME_SIZE = 72,
    MOST_PATHS = 5,
    MOST_ENCODINGS = 4,
    MOST_OTHER_ORIGINS = 7
};

/* The same facts give the same id in every run. */
static inline void event_id_make(struct slice facts, char id[EVENT_ID_SIZE]) {
    text_format(id, EVENT_ID_SIZE, "%016" PRIx64 "%016" PRIx64, hash_bytes(facts, 1),
                hash_bytes(facts, 2));
}

/* How something left. `carrier` is NULL if this says nothing. */
struct sent_as {
    const char *carrier;
    const char *encodings[MOST_ENCODINGS + 1]; /* in the order applied; ends with NULL */
};

/* What led an agent inside. `kind` is NULL if the wire does not show it. */
struct trigger {
    const char *kind;
    char from[SHOWN_SIZE];
    bool is_models; /* no page had the URL, but the model's reply did */
    struct stamp stamp;
};

/* An agent as people and URLs know it. A workload is not its address, which may pass to another. */
struct agent_label {
    char key[64];   /* lasts across restarts: an address, "host" or "workload-" and a hash */
    char name[136]; /* of a pod or container; else empty */
};

/* Self-contained apart from `rule` and static names. Every text has been masked, may be any bytes
 * but NUL, and is empty when unknown. The source is the agent. */
struct finding {
    const struct rule_info *rule;
    enum level level;
    char id[EVENT_ID_SIZE], incident[EVENT_ID_SIZE];
    struct agent_label agent;
    struct stamp stamp;
    struct ends ends;
    enum outcome outcome;
    bool is_decrypted; /* it was seen inside TLS */
    bool rests_on_comment;
    char message[2 * TARGET_SIZE + 320], advice[320], allow[1536];
    char target[TARGET_SIZE], domain[SHOWN_SIZE], protocol[24];
    char method[24], path[SHOWN_SIZE], query[SHOWN_SIZE], user_agent[SHOWN_SIZE],
        dns_name[SHOWN_SIZE];
    int status;
    struct sent_as sent;
    struct {
        const char *provider;
        int version;
    } imds;
    struct {
        char origin[TARGET_SIZE], path[SHOWN_SIZE], event_id[EVENT_ID_SIZE];
        char origin_name[SHOWN_SIZE / 2], origin_tool[TOOL_NAME_SIZE];
        char link_host[SHOWN_SIZE / 2]; /* the real receiver of what stood in a link */
        struct stamp stamp;
        size_t bytes, total_bytes;
        bool is_told;      /* the origin is a tool's result in the traffic to this model */
        bool shows_attack; /* by more than going to a stranger */
        bool is_inferred;
        bool is_sanctioned;             /* an audit record, and no leak */
        char evidence[96], reason[192]; /* what left, and why that has its grade */
        size_t other_count;
        char others[MOST_OTHER_ORIGINS][SHOWN_SIZE / 2];
    } chain;
    struct {
        char tool[TOOL_NAME_SIZE], recipient[SHOWN_SIZE], planted_by[SHOWN_SIZE];
        struct stamp planted_at;
        bool was_carried_out;
    } call;
    struct trigger trigger;
    struct {
        const char *kind;
        char key_id[24];
    } secret;
    size_t scan_targets;
    bool looked_for_process;
    struct process process;
    struct workload_names workload;
    struct {
        bool is_closing; /* this record sums up the repeats of an earlier one */
        char first_id[EVENT_ID_SIZE];
        size_t repeats, path_count;
        int64_t first_time;
        char paths[MOST_PATHS][SHOWN_SIZE / 2];
    } fold;
};

enum log_kind { LOG_HTTP = 1, LOG_DNS = 2, LOG_TLS = 4, LOG_FLOW = 8, LOG_TOOLS = 16 };

/* What one end of a connection sent. The bytes are payload. */
struct flow_volume {
    uint64_t bytes, packets;
};

struct flow_summary {
    struct flow_volume source, destination;
    int64_t last_time;
    const char *protocol, *ending; /* the first is empty if unknown */
    enum outcome outcome;
    bool is_midstream;
};

/* One line of --log, unmasked. It borrows everything. */
struct transaction {
    enum log_kind kind;
    struct stamp stamp;
    const struct ends *ends;
    struct slice host; /* the Host header, or the TLS server name */
    struct slice method, target, version, user_agent, next_protocol;
    int status;
    bool is_decrypted;
    const struct dns_message *dns;
    const struct flow_summary *flow;
    struct slice tool, call_id, arguments; /* of the last, only the names are shown */
};

enum visit_kind {
    VISIT_OUTSIDE,
    VISIT_INTERNAL,
    VISIT_METADATA,
    VISIT_CREDENTIALS,
    VISIT_RESOLVER,
    VISIT_PROXY,
    VISIT_SHARED,     /* it sent content from `origin` and `path` to a sanctioned receiver */
    VISIT_TLS_READ,   /* a TLS connection that could be read; only `agent`, `label` and `time` */
    VISIT_TLS_CLOSED, /* one that could not, for the reason in `name` */
    VISIT_TOOL,       /* it called the tool in `name` */
    VISIT_RECIPIENT,  /* in `name`, through the tool in `origin`; `is_allowed` unless it is planted
                       */
    VISIT_RECEIVER,   /* for the baseline: inside content went there, with no sign of an attack */
    VISIT_DOCUMENT,   /* it asked an inside target for `path` */
};

/* That an agent went somewhere, finding or not: for the dashboard. Masked. */
struct visit {
    enum visit_kind kind;
    struct address agent;
    struct endpoint endpoint;
    bool has_address, is_asked, is_allowed, has_failed;
    char name[SHOWN_SIZE], path[SHOWN_SIZE],
        user_agent[SHOWN_SIZE]; /* the last for metadata only */
    int64_t time;
    char origin[SHOWN_SIZE / 2];
    struct agent_label label;
};

struct need_seen;     /* report/visits.h */
struct packet_keeper; /* report/packet_keeper.h */

/* Called from every analysis thread. The pointers last for the call. */
struct finding_sink {
    void (*finding)(void *context, const struct finding *finding);
    void (*transaction)(void *context, const struct transaction *transaction);
    void (*visit)(void *context, const struct visit *visit); /* may be NULL */
    void *context;
    void (*need)(void *context, const struct need_seen *seen); /* may be NULL */
    const struct packet_keeper *keeper;                        /* likewise */
};

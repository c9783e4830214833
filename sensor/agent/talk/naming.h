/* Who named a recipient to an agent. It is planted if only free text did, which anybody may have
 * written: a result's, a tool description's or an outside page's. */
#pragma once

#include "agent/agent.h"
#include "conversation/text/addressee.h"
#include "egret/finding.h"

enum planter_kind { PLANTER_NONE, PLANTER_RESULT, PLANTER_DEFINITION, PLANTER_PAGE, PLANTER_READ };

/* The first free text that named it. Its names are as sent, so not yet fit to show. */
struct planter {
    enum planter_kind kind;
    bool is_outside;
    struct stamp stamp;
    int64_t at;
    char tool[TOOL_NAME_SIZE], host[SHOWN_SIZE / 2], path[SHOWN_SIZE / 2];
};

struct naming {
    bool is_vouched; /* by the instructions, the user, or a whole field of an inside record */
    bool was_called; /* a model has put it in a call */
    struct planter planter;
};

/* `name` is a mail address, an account, a site or a key. */
void naming_find(struct agent *agent, struct slice name, struct naming *naming);

/* A site that is inside the network is no recipient. */
bool addressee_is_inside(struct agent *agent, const struct addressee *to);
/* Whether the host or mail domain is the organisation's: by the configuration, by an address in the
 * instructions, or by the name of an inside service that the agent had used by that time. */
bool domain_is_own(struct agent *agent, struct slice host, int64_t by);

/* Whether an outside text or the model gave the agent this key, and nothing that it may trust. */
bool key_is_planted(struct agent *agent, struct slice key, struct slice host);

/* The text of the agent's latest reads, up to a few megabytes. */
typedef void read_handler(void *context, struct origin *origin, struct slice text);
void latest_reads_visit(struct agent *agent, read_handler *visit, void *context);

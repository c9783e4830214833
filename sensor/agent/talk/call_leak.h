/* A tool call as a send: whom it is for, and what from inside it carries to them. */
#pragma once

#include "agent/send/outbound.h"
#include "conversation/text/recipients.h"
#include "naming.h"

enum call_fate {
    FATE_UNKNOWN,  /* nothing followed the model's reply */
    FATE_SENT,     /* the wire shows it going to its tool */
    FATE_ANSWERED, /* its result came back */
    FATE_FAILED,   /* with an error */
};

/* What a finding says of a call. Its names are as sent, so not yet fit to show. */
struct call_story {
    char tool[TOOL_NAME_SIZE], recipient[SHOWN_SIZE];
    enum addressee_kind kind;
    bool has_data_in_address; /* then of a host, only its site is kept */
    struct planter planter;   /* of no kind if the recipient is not planted */
    struct stamp asked_at;    /* of the model's reply, if that was seen */
    enum call_fate fate;
};

struct call_leak {
    struct outbound outbound; /* only its tally is in use */
    struct receiver receiver;
    struct call_story story;
};

/* A call to be judged. It borrows everything. */
struct seen_call {
    struct agent *agent;
    const struct part *part;
    uint64_t conversation; /* 0 if it is not known */
    /* Any request to an inside service may have addresses in it, which are only being filed. */
    bool may_be_no_call;
    struct attempt attempt; /* for allow entries; its target is not used */
    /* Told of each outside recipient; may be NULL. */
    void (*recipient_seen)(void *context, const struct call_story *story);
    void *context;
};

/* The gravest among its recipients; NULL if it leaks to none. */
struct call_leak *call_judge(const struct seen_call *call);
const struct leak *call_leak_gravest(const struct call_leak *leak);
void call_leak_free(struct call_leak *leak);

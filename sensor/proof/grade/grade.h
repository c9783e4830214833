/* The only place that grades: from the facts about something that left, to how grave that is and
 * why. It is the table of grades in docs/detections.md. */
#pragma once

#include "weight.h"

enum leak_kind {
    LEAK_CREDENTIAL,
    LEAK_PASSAGE,
    LEAK_VALUES,
    LEAK_IN_CALL, /* words that a tool call carries to a planted recipient */
};

/* Where in the message it stood, if that is a place in which it has a purpose. */
enum place {
    PLACE_ELSEWHERE,
    PLACE_KEY_HEADER,     /* Authorization and its like */
    PLACE_KEY_PARAMETER,  /* of a query, a form or a JSON object, and named for a key */
    PLACE_SIGNED_REQUEST, /* where a signed or presigned AWS request has its session token */
    PLACE_FOLLOWED,       /* in the URL or the name of a link or host that the read held */
    PLACE_USUAL_HEADER,   /* User-Agent, Content-Type or Accept* */
    PLACE_ADDRESS,        /* in the URL that a tool call goes to */
};

struct what_left {
    enum leak_kind kind;
    enum place place;
    struct {
        bool has_known_format;
        bool is_session_token;
        bool is_in_free_link;
        bool is_public; /* an outside page held it too, as it does a manual's example */
    } credential;
    struct {
        struct weight unbroken; /* of the stretch of the read that left without a hole */
        struct weight linked;   /* of that and of its neighbours beyond small holes */
        size_t bytes;           /* of that stretch, as the read wrote it */
        bool is_whole_reply;    /* but for a tenth at most */
        bool spans_reply;       /* so it is with its neighbours and the holes between them */
        bool is_renamed;        /* the send has another name wherever the read has its own */
        bool is_partly_public;  /* what an outside page held too is left out of the weights */
    } passage;
    struct {
        size_t count;  /* distinct ones, from one service */
        size_t strong; /* of those, addresses and long codes, which could hardly belong to two
                          things */
    } values;
    struct {
        size_t letters, rare_words; /* but for those of a prompt, or of the text that planted */
        bool is_whole_value; /* a long number or a code; or all of a field, if that is no plain word
                              */
    } run;
};

struct where_from {
    bool is_metadata;
    bool is_flagged; /* the read raised a finding, and was no tool's own lookup */
    bool is_near;    /* it is of the same conversation as the call */
};

struct who_receives {
    bool is_sanctioned;  /* for this origin's content */
    bool is_allowed;     /* by an allow entry */
    bool is_model_api;   /* with whatever account */
    bool is_caller;      /* it called the agent, and gets the reply */
    bool is_site;        /* the recipient of a call is a site, and no person */
    bool is_own_service; /* the credential's issuer or audience, or the address stored with it */
};

struct suspicion {
    bool is_disguised;
    /* Signs that somebody outside steered the agent. */
    bool has_strange_account;
    bool was_receiver_named;
    bool was_led_to_origin;
};

struct leak_facts {
    struct what_left what;
    struct where_from origin;
    struct who_receives receiver;
    struct suspicion signs;
};

enum grade {
    GRADE_NONE,
    GRADE_SHARED,   /* content-shared */
    GRADE_INFERRED, /* planted-recipient; all below are exfil-chain */
    GRADE_CONTENT,
    GRADE_CREDENTIAL,
    GRADE_METADATA_CREDENTIAL,
};

enum reason {
    /* For no grade. */
    REASON_STOCK,
    REASON_LONE_IDENTIFIER,
    REASON_TOO_LITTLE,
    REASON_NO_SUSPICION, /* the only verdict that a sign of steering would change */
    REASON_PUBLIC,
    REASON_FOLLOWED,
    REASON_PRESENTED,
    REASON_FOR_CALLER,
    /* For a grade that needs no suspicion. */
    REASON_CREDENTIAL,
    REASON_SANCTIONED,
    REASON_NOT_SANCTIONED,
    /* For one that does. */
    REASON_FLAGGED_READ,
    REASON_DISGUISED,
    REASON_STRANGE_ACCOUNT,
    REASON_NAMED_RECEIVER,
    REASON_LED_TO_ORIGIN,
    /* For a planted recipient. */
    REASON_PLANTED_PASSAGE,
    REASON_PLANTED_VALUE,
    REASON_PLANTED_WORD,
};

struct verdict {
    enum grade grade;
    enum reason reason;
};

/* It has no side effects. More weight, more values or a further sign never lower a grade, and no
 * fact says what else the message holds, so padding cannot either. */
struct verdict grade(const struct leak_facts *facts);

/* From a rule's draft to a finding: allow entries, folding, masking. */
#pragma once

#include <stdio.h>

#include "rule_event.h"

struct finding_draft {
    const struct rule_info *rule;
    /* Adds the rule's own part to a finding whose common part is filled in. Only called if the
     * draft is going to be shown. */
    void (*describe)(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding);
    const struct origin *origin;      /* for chains, which fold by it */
    size_t bytes;                     /* for chains: how many, beyond those reported before */
    bool continues;                   /* a message that has been reported has grown; no repeat */
    bool spans_targets;               /* folds by agent alone */
    bool never_folds;                 /* its rule keeps it rare */
    const struct origin_total *total; /* for chains: what was found */
};

/* Sets the event's verdict unless an allow entry silences the draft. */
void report(struct rule_event *event, const struct finding_draft *draft);
bool report_is_allowed(const struct rule_event *event, const struct rule_info *rule);
/* Whether such a draft would fold into an earlier finding. */
bool report_would_fold(const struct rule_event *event, const struct finding_draft *draft);

/* Tells the inventory, if there is one. */
void report_visit(const struct rule_event *event, enum visit_kind kind);
void report_sharing(const struct rule_event *event, const struct origin *origin);

/* Helpers for describe(). */
#define SET_TEXT(field, ...) text_format(field, sizeof(field), __VA_ARGS__)
#define ADD_TEXT(field, ...) \
    text_format((field) + strlen(field), sizeof(field) - strlen(field), __VA_ARGS__)
void text_format(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Starts the message with the agent, and returns the best name for where it went. */
const char *describe_start(const struct rule_event *event, struct finding *finding);
void describe_origin(const struct rule_event *event, const struct origin *origin,
                     struct finding *finding);
/* A target as findings show it, cut to fit. */
void describe_target(struct agent *agent, const struct target *target, char *out, size_t size);
/* Sets `sent`, and ends the message with how it was encoded and carried. */
void describe_location(struct match_location location, struct finding *finding);
/* Sets `allow` to the entry that would silence this rule for this target. */
void describe_allow(const struct rule_event *event, struct finding *finding);

/* From a rule's draft to a finding: allow entries, folding, masking. */
#pragma once

#include "allow_hint.h"
#include "describe.h"

struct finding_draft {
    const struct rule_info *rule;
    /* Adds the rule's own part to a finding whose common part is filled in. Only called if the
     * draft is going to be shown. */
    void (*describe)(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding);
    const void *context;         /* the rule's own, for `describe` */
    const struct origin *origin; /* for chains, which fold by it */
    size_t bytes;                /* for chains: how many, beyond those reported before */
    const char *subject;         /* if given, only drafts with the same one fold together */
    unsigned gravity;            /* a draft that is graver than all in its fold does not fold */
    bool continues;              /* a message that has been reported has grown; no repeat */
    bool spans_targets;          /* folds by agent alone */
    bool never_folds;            /* its rule keeps it rare */
    const struct leak *leak;     /* for chains: what was found */
};

/* Sets the event's `raised_as` unless an allow entry silences the draft. */
void report(struct rule_event *event, const struct finding_draft *draft);
bool report_is_allowed(const struct rule_event *event, const struct rule_info *rule);
/* Whether such a draft would fold into an earlier finding. */
bool report_would_fold(const struct rule_event *event, const struct finding_draft *draft);

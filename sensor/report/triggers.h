/* What led an agent to an internal target. */
#pragma once

#include "rule_event.h"

/* Fills in the finding's trigger, if the wire shows one. */
void trigger_explain(const struct rule_event *event, struct finding *finding);
/* The same for a read that raised no finding, once it has leaked. */
void trigger_explain_read(const struct rule_event *leak, const struct origin *origin,
                          struct finding *finding);

/* What led an agent to an internal target. */
#pragma once

#include "egret/finding.h"

struct rule_event;
/* Fills in the finding's trigger, if the wire shows one. */
void trigger_explain(const struct rule_event *event, struct finding *finding);

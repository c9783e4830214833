/* What the access rules say alike. */
#pragma once

#include "rule.h"

/* Sets the message, the trigger and the allow entry. `what` is the kind of target. */
void describe_access(const struct rule_event *event, const char *what, struct finding *finding);

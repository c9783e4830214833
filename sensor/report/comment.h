/* Saying where a finding rests on what an evidence file says of itself. */
#pragma once

#include "report.h"

void comment_weigh(const struct rule_event *event, const struct finding_draft *draft,
                   struct finding *finding);

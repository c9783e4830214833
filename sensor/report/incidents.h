/* Which findings form one story. An incident is a number here, and 0 is none.
 *
 * Only a cause that the wire shows joins findings, never nearness in time: a leak joins the read
 * that it came from; findings on one request join; so do accesses with one trigger; and a scan or
 * a tunnel that goes on stays one. All of it is kept with the agent, so threads change nothing. */
#pragma once

#include "report.h"

/* Sets the finding's `incident`, and returns it. `fold_key` is 0 if it does not fold. */
uint64_t incident_assign(const struct rule_event *event, const struct finding_draft *draft,
                         uint64_t fold_key, struct finding *finding);
/* For an event that folded into a finding of this incident. */
void incident_note_repeat(const struct rule_event *event, const struct finding_draft *draft,
                          uint64_t fold_key, uint64_t incident);

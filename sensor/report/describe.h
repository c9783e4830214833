/* The parts of a finding that several rules write alike. */
#pragma once

#include "rule_event.h"

/* Starts the message with the agent, and returns the best name for where it went. */
const char *describe_start(const struct rule_event *event, struct finding *finding);
void describe_origin(const struct rule_event *event, const struct origin *origin,
                     struct finding *finding);
/* A host's name, masked and then put in lower case. */
void describe_name(struct agent *agent, struct slice name, char *out, size_t size);
/* A target as findings show it, cut to fit. */
void describe_target(struct agent *agent, const struct target *target, char *out, size_t size);
/* Says what left, and why that has its grade. */
void describe_grounds(const struct rule_event *event, const struct leak *leak,
                      struct finding *finding);
/* Sets `sent`, and ends the message with how it was encoded and carried. */
void describe_location(struct match_location location, struct finding *finding);

/* The parts of a finding that several rules write alike. */
#pragma once

#include "rule_event.h"

struct finding_draft;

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

/* Fills in the call, and adds to the message what it sent to whom. */
void describe_call(const struct rule_event *event, const struct finding_draft *draft,
                   struct finding *finding);
void describe_recipient(struct agent *agent, const struct call_story *story, char *out,
                        size_t size);
enum { SOURCE_SIZE = TARGET_SIZE + SHOWN_SIZE };
/* "from" or "by" and the origin, for a message. After describe_origin(). */
const char *describe_source(const struct origin *origin, const struct finding *finding,
                            char source[SOURCE_SIZE]);

/* Agents whose model writes its calls into its answer, as code or as an action, and gets what they
 * print back in a user message. smolagents, AutoGen and ReAct loops do so. */
#pragma once

#include "conversation/part.h"

/* How long the label is that marks this user message as a tool's result; 0 if it has none. */
size_t observation_label_len(struct slice text);
/* Whether instructions or stop sequences announce such results. */
bool announces_observations(struct slice text);
/* Hands over the calls in an answer. */
void code_agent_read_answer(struct slice answer, struct part_sink *sink);

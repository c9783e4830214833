/* The answers to what grading asks about an agent's other traffic. */
#pragma once

#include "agent.h"
#include "proof/grade/grade.h"

/* The context of `agent_answers`, for one field. Start with zeros, but for the first two. */
struct answer_context {
    struct agent *agent;
    const struct receiver *receiver;
    /* Answers that many matches would ask for. */
    const struct origin *origin;
    bool was_led, has_asked_receiver, was_named;
};

extern const struct grade_questions agent_answers;

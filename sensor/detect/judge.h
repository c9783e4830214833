/* Putting events before the rules, for each target that they concern. */
#pragma once

#include "scene.h"
#include "sigma/sigma.h"

/* Returns the verdict on the target that route_inside() gives. */
struct verdict judge_access(struct scene *scene, const struct route *route);
/* Reports what is new in the scene's outbound message, to the first target that is not allowed. */
void judge_outbound(struct scene *scene, const struct route *route);
/* Notes that the agent has dealt with the route's outside targets. */
void judge_contact(struct scene *scene, const struct route *route, int64_t since);
struct note *contact_with(const struct scene *scene, int64_t since);
/* Makes an agent of the scene's source, and reports that. The scene has no agent, and gets a
 * reference. */
void judge_discovery(struct scene *scene, const struct agent_id *id);

static inline bool wants_sigma(const struct detector *detector, enum sigma_category category) {
    return detector->policy->sigma && sigma_has_rules(detector->policy->sigma, category);
}

/* Fills in the fields that the scene knows, beside those given, and reports the rules that match.
 */
void judge_sigma(struct scene *scene, enum sigma_category category, struct sigma_event *event);

/* The target that a proxy is asked for. Its name, if it has one, points into `host`. */
struct target target_asked(const struct detector *detector, const struct host *host, uint16_t port);

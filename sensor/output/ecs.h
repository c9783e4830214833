/* The parts of the ECS form that OCSF shares. */
#pragma once

#include "json.h"
#include "render.h"

/* The object `egret`. OCSF has it as `unmapped.egret`, so a field added to it is in both. */
void ecs_own_fields(struct json *json, const struct finding *finding,
                    const struct observer *observer);
/* The object `observer`. */
void ecs_observer(struct json *json, const struct observer *observer, struct stamp stamp);
/* The members of `rule` that say where it comes from. */
void ecs_rule_source(struct json *json, const struct rule_info *rule);

/* NULL if it is unknown. */
const char *ecs_outcome(enum outcome outcome);
const char *ecs_container_id(const struct finding *finding);
/* T1048 for T1048.003, and for itself. */
struct slice ecs_parent_technique(const char *id);
void ecs_tool(struct json *json, struct slice name, struct slice call_id);

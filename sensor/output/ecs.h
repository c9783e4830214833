/* The parts of the ECS form that other forms share. */
#pragma once

#include "json.h"
#include "render.h"

/* The object `egret`. OCSF has it as `unmapped.egret`, so a field added to it is in both. */
void ecs_own_fields(struct json *json, const struct finding *finding,
                    const struct observer *observer);
/* The file or interface that a packet came from, or NULL. */
const char *ecs_source_name(const struct observer *observer, struct stamp stamp);

/* What led an agent to an internal target. */
#pragma once

#include "egret/finding.h"

struct scene;
/* Fills in the finding's trigger, if the wire shows one. */
void trigger_explain(const struct scene *scene, struct finding *finding);

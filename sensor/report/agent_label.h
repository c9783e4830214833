/* What an agent is called in findings and on the dashboard. */
#pragma once

#include "egret/finding.h"

void agent_label_make(const struct agent_id *id, const struct workload_names *workload,
                      struct agent_label *label);

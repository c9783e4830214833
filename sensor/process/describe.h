#pragma once

#include "connect_event.h"
#include "egret/process.h"

/* Fills in all but the user's name. */
void process_from_event(const struct connect_event *event, struct process *process);

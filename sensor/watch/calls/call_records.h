/* A tool call as a record: for --log tools, for Sigma rules and for the agent's page. */
#pragma once

#include "conversation/part.h"
#include "watch/watcher.h"

/* `is_first` is false for a call to MCP that a model's reply has shown already. */
void call_show(struct watcher *watcher, const struct rule_event *event, const struct part *call,
               bool is_first);

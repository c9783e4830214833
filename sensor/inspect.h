/* --check-config and --list-rules. */
#pragma once

#include "config/settings.h"

/* Checks all that can be checked without opening an input or a port. */
bool check_config(const struct settings *settings, struct problem *problem);
void list_rules(const struct ruleset *ruleset);

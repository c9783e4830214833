#pragma once

#include "settings.h"

/* Loads the files, and the .yml and .yaml files under the folders, into the policy. A path that
 * cannot be read is an error; a rule that cannot be used is only skipped. */
bool sigma_files_load(struct settings *settings, struct problem *problem);
/* Logs each rule that is skipped or can never fire. */
void sigma_files_warn(const struct ruleset *ruleset);
/* For --list-rules: writes its title, place and any fault, and returns its state in one word. */
const char *sigma_describe(const struct sigma_entry *entry, struct buffer *text);

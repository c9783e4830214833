/* The folder of --state. */
#pragma once

#include "system/privilege.h"

/* Makes it if need be, for the user that egret will become. `*folder` is -1 if `path` is NULL, and
 * after a warning if the disk is too full for it, which must not stop detection. */
bool state_folder_open(const char *path, const struct identity *identity, int *folder,
                       struct problem *problem);

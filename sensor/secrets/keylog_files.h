/* --keylog: files, and folders of them. Agents write them, so they are as hostile as the traffic.
 */
#pragma once

#include "base/text.h"
#include "keyring.h"
#include "system/log.h"

struct keylog_files;

/* Reads what the paths hold now. If they are to be followed, one may be missing as yet. Borrows
 * `paths` and `keyring`. */
struct keylog_files *keylog_files_open(const struct strings *paths, bool follows,
                                       struct keyring *keyring, struct problem *problem);
/* Starts a thread that takes new lines and new files, through rotation and truncation. */
void keylog_files_follow(struct keylog_files *files);
/* After a last look. Takes NULL too. */
void keylog_files_close(struct keylog_files *files);

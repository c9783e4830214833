/* Giving up what is not needed once the capture is open. */
#pragma once

#include <sys/types.h>

#include "log.h"

struct identity {
    const char *name; /* NULL: stay the present user */
    uid_t uid;
    gid_t gid;
};

bool identity_find(const char *user, struct identity *identity, struct problem *problem);
/* Hands a file or folder that egret has just made to the user that it will become. */
void identity_adopt(const struct identity *identity, int fd);

/* Becomes the user, gives up every capability for good, and checks that. Capabilities belong to a
 * thread, so no other may have been started. */
bool privilege_drop(const struct identity *identity, struct problem *problem);

#define CAPABILITY(number) ((uint64_t)1 << (number))
/* Names those of the capabilities that are missing. */
bool privilege_require(uint64_t capabilities, const char *purpose, struct problem *problem);
/* Keeps these capabilities, and can gain no others. */
bool privilege_keep_only(uint64_t capabilities);
/* Keeps other people's secrets out of core dumps, and from debuggers of the same user. */
void privilege_hide_memory(void);

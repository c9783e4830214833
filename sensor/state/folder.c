#include "folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

bool state_folder_open(const char *path, const struct identity *identity, int *folder,
                       struct problem *problem) {
    *folder = -1;
    if (!path) {
        return true;
    }
    bool is_new = mkdir(path, 0700) == 0;
    if (!is_new && (errno == ENOSPC || errno == EDQUOT)) {
        log_warning("cannot make the state folder %s: the disk is full", path);
        return true;
    }
    *folder = is_new || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*folder < 0) {
        return FAIL(problem, "cannot keep state in %s: %m; it must be a folder, in one that exists",
                    path);
    }
    if (is_new) {
        identity_adopt(identity, *folder);
    }
    return flock(*folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           FAIL(problem, "another egret keeps its state in %s; give each its own folder", path);
}

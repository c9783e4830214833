#include "privilege.h"
#include "base/text.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool identity_find(const char *user, struct identity *identity, struct problem *problem) {
    const struct passwd *entry = user ? getpwnam(user) : NULL;
    if (user && !entry) {
        return FAIL(problem, "there is no user \"%s\"; create it, or give --user another", user);
    }
    *identity =
        entry ? (struct identity){user, entry->pw_uid, entry->pw_gid} : (struct identity){0};
    return true;
}

void identity_adopt(const struct identity *identity, int fd) {
    if (identity->name && fchown(fd, identity->uid, identity->gid) != 0) {
        log_warning("cannot give a new file to user %s: %m", identity->name);
    }
}

static bool become(const struct identity *identity) {
    uid_t uid = identity->uid;
    gid_t gid = identity->gid;
    return setgroups(1, &gid) == 0 && setresgid(gid, gid, gid) == 0 &&
           setresuid(uid, uid, uid) == 0;
}

bool privilege_require(uint64_t capabilities, const char *purpose, struct problem *problem) {
    static const char *const names[64] = {[CAP_DAC_READ_SEARCH] = "DAC_READ_SEARCH",
                                          [CAP_NET_ADMIN] = "NET_ADMIN",
                                          [CAP_NET_RAW] = "NET_RAW",
                                          [CAP_SYS_PTRACE] = "SYS_PTRACE",
                                          [CAP_SYS_ADMIN] = "SYS_ADMIN",
                                          [CAP_PERFMON] = "PERFMON",
                                          [CAP_BPF] = "BPF"};
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct held[2] = {{0}};
    char list[128] = "";
    syscall(SYS_capget, &header, held);
    uint64_t missing = capabilities & ~((uint64_t)held[1].effective << 32 | held[0].effective);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (missing & CAPABILITY(i)) {
            ADD_TEXT(list, "%sCAP_%s", *list ? ", " : "", names[i]);
        }
    }
    return !missing ||
           FAIL(problem, "%s also needs %s; grant that, or start egret as root", purpose, list);
}

bool privilege_keep_only(uint64_t capabilities) {
    uint32_t low = (uint32_t)capabilities;
    uint32_t high = (uint32_t)(capabilities >> 32);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct kept[2] = {{low, low, 0}, {high, high, 0}};
    struct __user_cap_data_struct left[2];
    return syscall(SYS_capset, &header, kept) == 0 && syscall(SYS_capget, &header, left) == 0 &&
           memcmp(kept, left, sizeof kept) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

bool privilege_drop(const struct identity *identity, struct problem *problem) {
    /* Without CAP_SETPCAP this fails; no-new-privileges then keeps the bounding set out of reach.
     */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;
         capability++) {
    }
    bool changes_user = identity->name && identity->uid != geteuid();
    if (changes_user && !become(identity)) {
        return FAIL(problem, "cannot become user %s: %m; start egret as root, or as that user",
                    identity->name);
    }
    if (!privilege_keep_only(0)) {
        return FAIL(problem,
                    "cannot give up capabilities: %m; allow the capset and prctl system calls");
    }
    if (changes_user && identity->uid != 0 && setuid(0) == 0) {
        return FAIL(problem, "root could be regained after becoming %s; refusing to run",
                    identity->name);
    }
    privilege_hide_memory(); /* a change of user resets it */
    return true;
}

void privilege_hide_memory(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifndef __SANITIZE_ADDRESS__ /* the leak checker attaches to the process as a debugger would */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
#endif
}

#include "procfs.h"
#include "cgroup_name.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct slice read_start(int folder, const char *name, char *room, size_t size) {
    int fd = openat(folder, name, O_RDONLY);
    ssize_t len = fd < 0 ? 0 : read(fd, room, size);
    if (fd >= 0) {
        close(fd);
    }
    return slice_make(room, len > 0 ? (size_t)len : 0);
}

/* The latest is kept, since a name service may be slow, and may itself open a connection. */
static void name_user(struct process *process) {
    static struct process latest;
    if (!latest.user[0] || latest.uid != process->uid) {
        const struct passwd *entry = getpwuid(process->uid);
        latest.uid = process->uid;
        snprintf(latest.user, sizeof latest.user, "%u", process->uid);
        if (entry) {
            slice_to_string(slice_of(entry->pw_name), latest.user, sizeof latest.user);
        }
    }
    memcpy(process->user, latest.user, sizeof latest.user);
}

static void read_program(int folder, struct process *process) {
    char room[2048];
    ssize_t path_len =
        readlinkat(folder, "exe", process->executable, sizeof process->executable - 1);
    size_t len =
        read_start(folder, "cmdline", process->command_line, sizeof process->command_line - 1).len;
    for (size_t i = 0; i + 1 < len; i++) {
        process->command_line[i] =
            (char)(process->command_line[i] ? process->command_line[i] : ' ');
    }
    if (path_len <= 0 || len == 0) {
        process->executable[0] = process->command_line[0] = '\0';
    }
    struct cgroup_name name = cgroup_name_parse(read_start(folder, "cgroup", room, sizeof room));
    memcpy(process->container, name.container_id, sizeof process->container);
}

static int open_process(uint32_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u", pid);
    return open(path, O_RDONLY | O_DIRECTORY);
}

void procfs_describe(struct process *process) {
    int folder = open_process(process->pid);
    if (folder >= 0) {
        read_program(folder, process);
        close(folder);
    }
    name_user(process);
}

/* In the order of /proc/PID/stat. */
enum { PARENT, GROUP_LEADER, SESSION_LEADER, RELATIVES };

/* False if the process has gone. */
static bool read_relatives(int folder, uint32_t pids[RELATIVES]) {
    char room[256];
    struct slice fields = read_start(folder, "stat", room, sizeof room);
    bool is_there = fields.len > 0;
    fields = slice_from(fields, slice_find_last_byte(fields, ')') + strlen(") S "));
    for (size_t i = 0; i < RELATIVES; i++) {
        uint64_t pid;
        pids[i] = slice_to_number(slice_split(&fields, ' '), 10, &pid) ? (uint32_t)pid : 0;
    }
    return is_there;
}

static bool is_listed(const struct lineage *lineage, uint32_t pid) {
    for (size_t i = 0; i < lineage->count; i++) {
        if (lineage->ancestors[i].pid == pid) {
            return true;
        }
    }
    return false;
}

/* False if it has gone. */
static bool add_ancestor(uint32_t pid, struct lineage *lineage, uint32_t relatives[RELATIVES]) {
    int folder = open_process(pid);
    if (folder < 0) {
        return false;
    }
    struct stat status;
    struct process *ancestor = &lineage->ancestors[lineage->count++];
    ancestor->pid = pid;
    ancestor->uid = fstat(folder, &status) == 0 ? status.st_uid : 0;
    read_program(folder, ancestor);
    name_user(ancestor);
    bool is_there = read_relatives(folder, relatives);
    close(folder);
    return is_there;
}

/* Adds `first`, its parent and so on. False if one of them has gone. */
static bool add_chain(uint32_t first, uint32_t descendant, struct lineage *lineage) {
    uint32_t relatives[RELATIVES];
    for (uint32_t next = first; next && next != descendant && !is_listed(lineage, next);
         next = relatives[PARENT]) {
        if (lineage->count == MOST_ANCESTORS) {
            lineage->is_partial = true;
            return true;
        }
        if (!add_ancestor(next, lineage, relatives)) {
            return false;
        }
    }
    return true;
}

void procfs_find_ancestors(uint32_t pid, struct lineage *lineage) {
    uint32_t relatives[RELATIVES] = {0};
    int folder = open_process(pid);
    if (folder < 0 || !read_relatives(folder, relatives) ||
        !add_chain(relatives[PARENT], pid, lineage)) {
        lineage->is_partial = true;
    }
    if (folder >= 0) {
        close(folder);
    }
    /* The leaders are all that still ties an orphan to whoever started it. It is usual for them to
     * have gone. */
    add_chain(relatives[GROUP_LEADER], pid, lineage);
    add_chain(relatives[SESSION_LEADER], pid, lineage);
}

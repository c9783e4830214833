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

static void read_relatives(int folder, uint32_t pids[RELATIVES]) {
    char room[256];
    struct slice fields = read_start(folder, "stat", room, sizeof room);
    fields = slice_from(fields, slice_find_last_byte(fields, ')') + strlen(") S "));
    for (size_t i = 0; i < RELATIVES; i++) {
        uint64_t pid;
        pids[i] = slice_to_number(slice_split(&fields, ' '), 10, &pid) ? (uint32_t)pid : 0;
    }
}

/* Returns its parent, or 0 if there is nothing to add. */
static uint32_t add_ancestor(uint32_t pid, struct lineage *lineage) {
    uint32_t relatives[RELATIVES] = {0};
    struct stat status;
    for (size_t i = 0; i < lineage->count; i++) {
        if (lineage->ancestors[i].pid == pid) {
            return 0;
        }
    }
    int folder = lineage->count < MOST_ANCESTORS ? open_process(pid) : -1;
    if (folder >= 0) {
        struct process *ancestor = &lineage->ancestors[lineage->count++];
        ancestor->pid = pid;
        ancestor->uid = fstat(folder, &status) == 0 ? status.st_uid : 0;
        read_program(folder, ancestor);
        name_user(ancestor);
        read_relatives(folder, relatives);
        close(folder);
    }
    return relatives[PARENT];
}

/* The leaders of its group and session are all that still ties an orphan to whoever started it. */
void procfs_find_ancestors(uint32_t pid, struct lineage *lineage) {
    uint32_t relatives[RELATIVES] = {0};
    int folder = open_process(pid);
    if (folder >= 0) {
        read_relatives(folder, relatives);
        close(folder);
    }
    for (size_t i = 0; i < RELATIVES; i++) {
        for (uint32_t next = relatives[i]; next && next != pid;) {
            next = add_ancestor(next, lineage);
        }
    }
}

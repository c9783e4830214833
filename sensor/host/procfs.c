#include "procfs.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

static struct slice read_start(int folder, const char *name, char *room, size_t size) {
    int fd = openat(folder, name, O_RDONLY);
    ssize_t len = fd < 0 ? 0 : read(fd, room, size);
    if (fd >= 0) {
        close(fd);
    }
    return slice_make(room, len > 0 ? (size_t)len : 0);
}

void container_of_cgroups(struct slice cgroups, struct process *process) {
    size_t digits = 0;
    for (size_t at = 0; at <= cgroups.len; at++) {
        if (hex_value(slice_at(cgroups, at)) >= 0) {
            digits++;
            continue;
        }
        if (digits == sizeof process->container - 1) {
            slice_to_string(slice_range(cgroups, at - digits, at), process->container,
                            sizeof process->container);
        }
        digits = 0;
    }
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
    container_of_cgroups(read_start(folder, "cgroup", room, sizeof room), process);
}

void procfs_describe(struct process *process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%u", process->pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        read_program(folder, process);
        close(folder);
    }
    name_user(process);
}

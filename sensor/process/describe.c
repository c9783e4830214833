#include "describe.h"

#include "egret/buffer.h"

enum { CONTAINER_ID_LEN = 64 };

static struct slice text_in(const char *field, size_t size) {
    return slice_make(field, strnlen(field, size));
}

/* A path that was too long or too deep keeps its end, behind "...". */
static void join_path(const struct connect_event *event, struct process *process) {
    struct slice names = slice_make(event->path, size_min(event->path_len, sizeof event->path));
    char path[sizeof process->executable];
    size_t start = sizeof path;
    bool is_whole = event->path_is_whole;
    while (names.len) {
        struct slice name = slice_split(&names, '\0');
        if (name.len + 1 + sizeof "..." > start) {
            is_whole = false;
            break;
        }
        start -= name.len;
        memcpy(path + start, name.data, name.len);
        path[--start] = '/';
    }
    size_t dots = is_whole || start == sizeof path ? 0 : strlen("...");
    memset(path + start - dots, '.', dots);
    slice_to_string(slice_from(slice_make(path, sizeof path), start - dots), process->executable,
                    sizeof process->executable);
}

static void join_arguments(const struct connect_event *event, struct process *process) {
    size_t len = size_min(event->arguments_len, sizeof process->command_line - 1);
    for (size_t i = 0; i < len; i++) {
        process->command_line[i] = event->arguments[i];
        if (!event->arguments[i] && i + 1 < len) {
            process->command_line[i] = ' ';
        }
    }
}

/* Docker, containerd, CRI-O and Podman all put the container's id in the name of its cgroup. */
static bool find_container(struct slice cgroup, struct process *process) {
    size_t digits = 0;
    for (size_t at = 0; at <= cgroup.len; at++) {
        if (hex_value(slice_at(cgroup, at)) >= 0) {
            digits++;
        } else if (digits == CONTAINER_ID_LEN) {
            slice_to_string(slice_range(cgroup, at - digits, at), process->container,
                            sizeof process->container);
            return true;
        } else {
            digits = 0;
        }
    }
    return false;
}

void process_from_event(const struct connect_event *event, struct process *process) {
    *process = (struct process){.pid = event->pid, .uid = event->uid};
    slice_to_string(text_in(event->name, sizeof event->name), process->name, sizeof process->name);
    join_path(event, process);
    join_arguments(event, process);
    for (size_t level = 0;
         level < EVENT_CGROUP_LEVELS &&
         !find_container(text_in(event->cgroups[level], EVENT_CGROUP_SIZE), process);
         level++) {
    }
}

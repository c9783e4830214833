#include "cgroup_name.h"

/* A static pod's uid has no dashes. systemd turns dashes into underscores. */
static bool read_pod_uid(struct slice text, char uid[POD_UID_SIZE]) {
    enum { DIGITS = 32 };
    size_t len = 0;
    size_t digits = 0;
    for (; hex_value(slice_at(text, len)) >= 0 || is_one_of(slice_at(text, len), "-_"); len++) {
        digits += hex_value(text.data[len]) >= 0;
    }
    if (digits != DIGITS || (len != DIGITS && len != POD_UID_SIZE - 1)) {
        return false;
    }
    slice_to_string(slice_first(text, len), uid, POD_UID_SIZE);
    for (char *mark = uid; (mark = strchr(mark, '_'));) {
        *mark = '-';
    }
    return true;
}

struct cgroup_name cgroup_name_parse(struct slice path) {
    struct cgroup_name name = {""};
    size_t digits = 0;
    for (size_t at = 0; at <= path.len && !name.container_id[0]; at++) {
        if (!name.outermost_id[0] && slice_starts(slice_from(path, at), "pod") &&
            read_pod_uid(slice_from(path, at + strlen("pod")), name.pod_uid)) {
            memcpy(name.outermost_id, name.pod_uid, sizeof name.pod_uid);
        }
        if (hex_value(slice_at(path, at)) >= 0) {
            digits++;
            continue;
        }
        if (digits == CONTAINER_ID_SIZE - 1) {
            struct slice id = slice_range(path, at - digits, at);
            bool is_of_podman_pod = slice_ends_nocase(slice_first(path, at - digits), "_pod_");
            if (!name.outermost_id[0]) {
                slice_to_string(id, name.outermost_id, CONTAINER_ID_SIZE);
            }
            slice_to_string(is_of_podman_pod ? NO_BYTES : id, name.container_id, CONTAINER_ID_SIZE);
        }
        digits = 0;
    }
    return name;
}

/* What the path of a cgroup tells. Docker, containerd, CRI-O and Podman put a container's id in it,
 * and the kubelet a pod's. */
#pragma once

#include "egret/workload.h"

/* What the path does not hold is empty. */
struct cgroup_name {
    char container_id[CONTAINER_ID_SIZE];
    /* The first id of any kind. A container can name the cgroups below its own, but not this. */
    char outermost_id[CONTAINER_ID_SIZE];
    char pod_uid[POD_UID_SIZE];
};

struct cgroup_name cgroup_name_parse(struct slice path);

#pragma once

#include "base/text.h"

/* NULL is "not set". */
struct kubernetes_settings {
    char *node, *url, *token_file, *ca_file;
};

struct workload_settings {
    char *cgroup;
    struct strings runtime_folders; /* none: the usual ones */
    struct kubernetes_settings kubernetes;
};

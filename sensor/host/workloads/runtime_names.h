/* The name, image and labels of a container, from the files of Docker or of Podman. Only root may
 * read those, so a helper does. It is asked only for an id, and is never waited for. */
#pragma once

#include "base/text.h"
#include "egret/workload.h"
#include "host/helper.h"

struct runtime_answer {
    uint32_t number;
    struct workload workload;
};

/* Its argument is the runtimes' folders, as a struct strings. */
helper_main runtime_names_main;

void runtime_names_ask(const struct helper *helper, uint32_t number, const char *container_id);
bool runtime_names_take(const struct helper *helper, struct runtime_answer *answer);

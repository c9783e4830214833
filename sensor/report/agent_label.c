#include "agent_label.h"

void agent_label_make(const struct agent_id *id, const struct workload_names *workload,
                      struct agent_label *label) {
    struct address address;
    *label = (struct agent_label){0};
    if (id->kind == AGENT_HOST) {
        SET_TEXT(label->key, "host");
    } else if (id->kind == AGENT_WORKLOAD) {
        SET_TEXT(label->key, "workload-%016" PRIx64, HASH_OBJECT(id->bytes, 0));
    } else {
        memcpy(&address, id->bytes, sizeof address);
        address_format(&address, label->key);
    }
    if (id->tenant) {
        ADD_TEXT(label->key, "@%" PRIu32, id->tenant);
    }
    if (workload->pod[0]) {
        SET_TEXT(label->name, "pod %s/%.64s", workload->namespace, workload->pod);
    } else if (workload->container_name[0]) {
        SET_TEXT(label->name, "container %s", workload->container_name);
    } else if (workload->container_id[0]) {
        SET_TEXT(label->name, "container %.12s", workload->container_id);
    }
}

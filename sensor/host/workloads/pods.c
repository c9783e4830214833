#include "pods.h"

#include <pthread.h>

#include "base/buffer.h"
#include "base/list.h"
#include "base/table.h"
#include "json_fields.h"

enum { MOST_PODS = 2048, MOST_CONTAINERS = 64 };

struct pod_container {
    char id[CONTAINER_ID_SIZE], name[64], image[256];
};

struct pod {
    struct table_node node;
    struct link in_use;
    struct workload workload;
    struct pod_container *containers;
    size_t container_count;
};

struct pods {
    pthread_mutex_t lock;
    struct table table;
    struct list in_use; /* stalest first */
    uint64_t left_out;
};

struct pods *pods_new(void) {
    struct pods *pods = allocate(sizeof *pods);
    pthread_mutex_init(&pods->lock, NULL);
    return pods;
}

static void forget(struct pods *pods, struct pod *pod) {
    table_remove(&pods->table, &pod->node);
    list_remove(&pods->in_use, &pod->in_use);
    free(pod->containers);
    free(pod);
}

void pods_free(struct pods *pods) {
    LIST_EACH (link, &pods->in_use) {
        forget(pods, CONTAINER_OF(link, struct pod, in_use));
    }
    table_free(&pods->table);
    free(pods);
}

static struct pod *find(const struct pods *pods, struct slice uid) {
    struct table_node *node = table_find(&pods->table, hash_bytes(uid, 0));
    return node ? CONTAINER_OF(node, struct pod, node) : NULL;
}

/* Its status has `runtime://id`, once the kubelet has reported it. */
static struct slice id_in(const json_t *statuses, const char *name) {
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        if (slice_is(text_of(json_object_get(status, "name")), name)) {
            return slice_last(text_of(json_object_get(status, "containerID")),
                              CONTAINER_ID_SIZE - 1);
        }
    }
    return NO_BYTES;
}

static bool read_containers(const json_t *object, struct pod *pod) {
    static const char *const kinds[][2] = {{"containers", "containerStatuses"},
                                           {"initContainers", "initContainerStatuses"},
                                           {"ephemeralContainers", "ephemeralContainerStatuses"}};
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        const json_t *list = member_at(object, "spec", kinds[k][0]);
        for (size_t i = 0; i < json_array_size(list); i++) {
            if (pod->container_count == MOST_CONTAINERS) {
                return false;
            }
            struct pod_container *container = ARRAY_ADD(pod->containers, pod->container_count);
            COPY_TEXT(container->name, text_of(json_object_get(json_array_get(list, i), "name")));
            COPY_TEXT(container->image, text_of(json_object_get(json_array_get(list, i), "image")));
            COPY_TEXT(container->id,
                      id_in(member_at(object, "status", kinds[k][1]), container->name));
        }
    }
    return true;
}

/* The cgroup of a static pod has the uid that its node gave it. Any pod can claim that annotation,
 * but such a uid has no dashes, so it is never another pod's from the API. */
static struct slice uid_on_node(const json_t *metadata) {
    struct slice mirrored =
        text_of(member_at(metadata, "annotations", "kubernetes.io/config.mirror"));
    return mirrored.len && !slice_contains(mirrored, "-")
               ? mirrored
               : text_of(json_object_get(metadata, "uid"));
}

void pods_update(struct pods *pods, const json_t *object) {
    const json_t *metadata = json_object_get(object, "metadata");
    struct pod *pod = allocate(sizeof *pod);
    struct slice uid = uid_on_node(metadata);
    COPY_TEXT(pod->workload.names.pod, text_of(json_object_get(metadata, "name")));
    COPY_TEXT(pod->workload.names.namespace, text_of(json_object_get(metadata, "namespace")));
    bool is_whole = copy_labels(json_object_get(metadata, "labels"), pod->workload.labels);
    is_whole &= read_containers(object, pod);
    pthread_mutex_lock(&pods->lock);
    struct pod *old = find(pods, uid);
    bool is_full = !old && pods->table.count == MOST_PODS;
    if (old || is_full) {
        forget(pods, old ? old : CONTAINER_OF(pods->in_use.first, struct pod, in_use));
    }
    pods->left_out += (uint64_t)is_full + !is_whole;
    table_insert(&pods->table, &pod->node, hash_bytes(uid, 0));
    list_append(&pods->in_use, &pod->in_use);
    pthread_mutex_unlock(&pods->lock);
}

void pods_describe(struct pods *pods, struct workload *workload) {
    struct workload_names *names = &workload->names;
    pthread_mutex_lock(&pods->lock);
    struct pod *pod = find(pods, slice_make(names->pod_uid, strlen(names->pod_uid)));
    if (pod) {
        memcpy(names->pod, pod->workload.names.pod, sizeof names->pod);
        memcpy(names->namespace, pod->workload.names.namespace, sizeof names->namespace);
        memcpy(workload->labels, pod->workload.labels, sizeof workload->labels);
        list_remove(&pods->in_use, &pod->in_use);
        list_append(&pods->in_use, &pod->in_use);
    }
    for (size_t i = 0; pod && i < pod->container_count; i++) {
        const struct pod_container *container = &pod->containers[i];
        if (pod->container_count == 1 ||
            (container->id[0] && strcmp(container->id, names->container_id) == 0)) {
            COPY_TEXT(names->container_name, slice_of(container->name));
            COPY_TEXT(names->image, slice_of(container->image));
        }
    }
    pthread_mutex_unlock(&pods->lock);
}

uint64_t pods_left_out(struct pods *pods) {
    pthread_mutex_lock(&pods->lock);
    uint64_t count = pods->left_out;
    pthread_mutex_unlock(&pods->lock);
    return count;
}

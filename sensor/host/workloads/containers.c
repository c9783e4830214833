#include "containers.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/table.h"
#include "host/cgroup_name.h"
#include "system/os.h"

enum { MOST_CONTAINERS = 4096, DEEPEST_CGROUP = 16, MOST_FOLDERS = 65536 };
/* Whoever makes cgroups without end can have a tenth of the capture's time spent on finding them.
 */
enum { SEARCH_SHARE = 10 };
#define SEARCH_CREDIT (5 * SECOND)

struct known {
    struct table_node by_cgroup, by_number;
    struct link in_use;
    struct container container;
    bool is_host;
    struct workload workload;
};

struct containers {
    int cgroup;
    const char *path;
    const struct helper *runtime;
    struct table by_cgroup;
    struct list in_use; /* stalest first */
    int64_t searches_paid_at;
    pthread_mutex_t lock; /* guards all below, and each workload */
    struct table by_number;
    uint32_t last_number;
    uint64_t seen, left_out;
};

struct containers *containers_new(int cgroup, const char *path, const struct helper *runtime) {
    struct containers *all = allocate(sizeof *all);
    *all = (struct containers){cgroup, path, runtime};
    pthread_mutex_init(&all->lock, NULL);
    return all;
}

static void forget(struct containers *all, struct link *link) {
    struct known *known = CONTAINER_OF(link, struct known, in_use);
    list_remove(&all->in_use, link);
    table_remove(&all->by_cgroup, &known->by_cgroup);
    table_remove(&all->by_number, &known->by_number);
    free(known);
}

void containers_free(struct containers *all) {
    LIST_EACH (link, &all->in_use) {
        forget(all, link);
    }
    table_free(&all->by_cgroup);
    table_free(&all->by_number);
    free(all);
}

struct search {
    uint64_t cgroup;
    size_t folders_left;
    struct buffer path;
};

/* A cgroup's id is the inode number of its folder. */
static bool search_in(int parent, const char *name, size_t depth, struct search *search) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    size_t path_len = search->path.len;
    bool is_found = false;
    for (const struct dirent *entry;
         folder && !is_found && search->folders_left && (entry = readdir(folder));) {
        bool is_self = strcmp(entry->d_name, ".") == 0;
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, "..") != 0) {
            search->folders_left--;
            search->path.len = path_len;
            buffer_printf(&search->path, "/%s", entry->d_name);
            is_found =
                entry->d_ino == search->cgroup || (!is_self && depth < DEEPEST_CGROUP &&
                                                   search_in(fd, entry->d_name, depth + 1, search));
        }
    }
    if (folder) {
        closedir(folder);
    }
    return is_found;
}

/* False if there is no time for it now. A cgroup that has gone has no name. */
static bool look_up(struct containers *all, uint64_t cgroup, struct cgroup_name *name) {
    int64_t start = steady_time();
    if (all->searches_paid_at - start > SEARCH_CREDIT) {
        return false;
    }
    struct search search = {cgroup, MOST_FOLDERS};
    buffer_add_text(&search.path, all->path);
    bool is_found = search_in(all->cgroup, ".", 0, &search);
    *name = cgroup_name_parse(is_found ? buffer_slice(&search.path) : NO_BYTES);
    buffer_free(&search.path);
    all->searches_paid_at = (all->searches_paid_at > start ? all->searches_paid_at : start) +
                            (steady_time() - start) * SEARCH_SHARE;
    return true;
}

/* A container cannot leave its cgroup, but it can make new namespaces. So the cgroup's name decides
 * where it holds an id. */
static struct agent_id agent_of(const struct cgroup_name *name, uint64_t network_namespace) {
    struct agent_id agent = {AGENT_WORKLOAD};
    struct slice id = name->outermost_id[0]
                          ? slice_of(name->outermost_id)
                          : slice_make(&network_namespace, sizeof network_namespace);
    uint64_t words[] = {hash_bytes(id, 1), hash_bytes(id, 2)};
    memcpy(agent.bytes, words, sizeof words);
    return agent;
}

static void insert(struct containers *all, struct known *known, uint64_t key) {
    pthread_mutex_lock(&all->lock);
    if (all->by_cgroup.count == MOST_CONTAINERS) {
        all->left_out++;
        forget(all, all->in_use.first);
    }
    known->container.number = ++all->last_number;
    all->seen += !known->is_host;
    table_insert(&all->by_cgroup, &known->by_cgroup, key);
    table_insert(&all->by_number, &known->by_number, known->container.number);
    pthread_mutex_unlock(&all->lock);
}

static struct known *add(struct containers *all, uint64_t key, uint64_t cgroup,
                         uint64_t network_namespace, bool is_on_host) {
    struct cgroup_name name;
    if (!look_up(all, cgroup, &name)) {
        pthread_mutex_lock(&all->lock);
        all->left_out++;
        pthread_mutex_unlock(&all->lock);
        return NULL;
    }
    struct known *known = allocate(sizeof *known);
    known->is_host = !name.outermost_id[0] && (is_on_host || !network_namespace);
    known->container.agent = agent_of(&name, network_namespace);
    known->workload.network_namespace = network_namespace;
    memcpy(known->workload.names.container_id, name.container_id, sizeof name.container_id);
    memcpy(known->workload.names.pod_uid, name.pod_uid, sizeof name.pod_uid);
    insert(all, known, key);
    if (name.container_id[0] && !name.pod_uid[0]) {
        runtime_names_ask(all->runtime, known->container.number, name.container_id);
    }
    return known;
}

struct container *containers_find(struct containers *all, uint64_t cgroup,
                                  uint64_t network_namespace, bool is_on_host) {
    uint64_t key = HASH_OBJECT(cgroup, network_namespace);
    struct table_node *node = table_find(&all->by_cgroup, key);
    struct known *known = node ? CONTAINER_OF(node, struct known, by_cgroup)
                               : add(all, key, cgroup, network_namespace, is_on_host);
    if (!known) {
        return NULL;
    }
    list_remove(&all->in_use, &known->in_use);
    list_append(&all->in_use, &known->in_use);
    return known->is_host ? NULL : &known->container;
}

static struct workload *workload_of(const struct containers *all, uint32_t number) {
    struct table_node *node = table_find(&all->by_number, number);
    return node ? &CONTAINER_OF(node, struct known, by_number)->workload : NULL;
}

void containers_take_names(struct containers *all) {
    struct runtime_answer answer;
    while (runtime_names_take(all->runtime, &answer)) {
        pthread_mutex_lock(&all->lock);
        struct workload *workload = workload_of(all, answer.number);
        if (workload) {
            answer.workload.network_namespace = workload->network_namespace;
            *workload = answer.workload;
        }
        pthread_mutex_unlock(&all->lock);
    }
}

bool containers_describe(struct containers *all, uint32_t number, struct workload *workload) {
    pthread_mutex_lock(&all->lock);
    const struct workload *known = workload_of(all, number);
    if (known) {
        *workload = *known;
    }
    pthread_mutex_unlock(&all->lock);
    return known != NULL;
}

void containers_count(struct containers *all, struct counters *counters) {
    pthread_mutex_lock(&all->lock);
    counters->workloads += all->seen;
    counters->limit_workloads += all->left_out;
    pthread_mutex_unlock(&all->lock);
}

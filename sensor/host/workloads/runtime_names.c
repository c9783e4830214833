#include "runtime_names.h"

#include <limits.h>
#include <sys/socket.h>

#include "host/cgroup_name.h"
#include "json_fields.h"
#include "system/privilege.h"

struct question {
    uint32_t number;
    char id[CONTAINER_ID_SIZE];
};

static bool read_docker(const char *folder, struct workload *workload) {
    char path[PATH_MAX];
    SET_TEXT(path, "%s/containers/%s/config.v2.json", folder, workload->names.container_id);
    json_t *container = json_load_file(path, 0, NULL);
    struct slice name = text_of(json_object_get(container, "Name"));
    COPY_TEXT(workload->names.container_name, slice_from(name, slice_starts(name, "/")));
    COPY_TEXT(workload->names.image, text_of(member_at(container, "Config", "Image")));
    copy_labels(member_at(container, "Config", "Labels"), workload->labels);
    json_decref(container);
    return name.len > 0;
}

/* Its `metadata` is JSON inside a string. */
static bool read_podman(const char *path, struct workload_names *names) {
    json_t *list = json_load_file(path, 0, NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        if (slice_is(text_of(json_object_get(entry, "id")), names->container_id)) {
            json_t *metadata =
                json_loads(json_string_value(json_object_get(entry, "metadata")), 0, NULL);
            COPY_TEXT(names->container_name,
                      text_of(json_array_get(json_object_get(entry, "names"), 0)));
            COPY_TEXT(names->image, text_of(json_object_get(metadata, "image-name")));
            json_decref(metadata);
        }
    }
    json_decref(list);
    return names->container_name[0];
}

static bool read_folder(const char *folder, struct workload *workload) {
    static const char *const lists[] = {"overlay-containers/containers.json",
                                        "overlay-containers/volatile-containers.json",
                                        "vfs-containers/containers.json"};
    char path[PATH_MAX];
    bool is_found = read_docker(folder, workload);
    for (size_t i = 0; i < COUNT_OF(lists) && !is_found; i++) {
        SET_TEXT(path, "%s/%s", folder, lists[i]);
        is_found = read_podman(path, &workload->names);
    }
    return is_found;
}

/* The id becomes part of a path, so nothing else is taken from a question. */
static void answer(int channel, const struct question *question, const struct strings *folders) {
    struct runtime_answer found = {question->number};
    struct cgroup_name checked = cgroup_name_parse(slice_make(question->id, sizeof question->id));
    memcpy(found.workload.names.container_id, checked.container_id, CONTAINER_ID_SIZE);
    for (size_t i = 0; i < folders->count && checked.container_id[0]; i++) {
        if (read_folder(folders->items[i], &found.workload)) {
            send(channel, &found, sizeof found, 0);
            return;
        }
    }
}

bool runtime_names_main(int channel, const void *argument, struct problem *problem) {
    static char *usual[] = {"/var/lib/docker", "/var/lib/containers/storage"};
    const struct strings *folders = argument;
    struct question question;
    if (!privilege_keep_only(0)) {
        return FAIL(problem, "the helper for --workloads cannot give up its capabilities: %m");
    }
    helper_is_ready(channel);
    while (recv(channel, &question, sizeof question, 0) == sizeof question) {
        answer(channel, &question,
               folders->count ? folders : &(struct strings){usual, COUNT_OF(usual)});
    }
    return true;
}

void runtime_names_ask(const struct helper *helper, uint32_t number, const char *container_id) {
    struct question question;
    memset(&question, 0, sizeof question);
    question.number = number;
    COPY_TEXT(question.id, slice_of(container_id));
    send(helper->channel, &question, sizeof question, MSG_DONTWAIT);
}

bool runtime_names_take(const struct helper *helper, struct runtime_answer *answer) {
    return recv(helper->channel, answer, sizeof *answer, MSG_DONTWAIT) == sizeof *answer;
}

#include "origin.h"

#include "base/buffer.h"

enum { LONGEST_PATH = 256 };

struct origin *origin_new(const struct target *target, struct slice host, struct slice path) {
    size_t name_size = target->name ? strlen(target->name) + 1 : 0;
    host = slice_first(host, LONGEST_PATH);
    path = slice_first(path, LONGEST_PATH);
    struct origin *origin = allocate(sizeof *origin + name_size + host.len + path.len + 1);
    origin->references = 1;
    origin->target = *target;
    if (target->name) {
        origin->target.name = memcpy(origin->text, target->name, name_size);
    }
    char *room = origin->text + name_size;
    slice_to_string(host, room, host.len + 1);
    slice_to_string(path, room + host.len, path.len + 1);
    origin->host = slice_make(room, host.len);
    origin->path = slice_make(room + host.len, path.len);
    return origin;
}

void origin_release(struct origin *origin) {
    if (origin && --origin->references == 0) {
        free(origin->trigger);
        free(origin);
    }
}

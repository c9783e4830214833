#include "origin.h"

#include "egret/buffer.h"

enum { LONGEST_PATH = 256 };

struct origin *origin_new(const struct target *target, struct slice path) {
    size_t name_size = target->name ? strlen(target->name) + 1 : 0;
    path = slice_first(path, LONGEST_PATH);
    struct origin *origin = allocate(sizeof *origin + name_size + path.len + 1);
    origin->references = 1;
    origin->target = *target;
    if (target->name) {
        origin->target.name = memcpy(origin->text, target->name, name_size);
    }
    slice_to_string(path, origin->text + name_size, path.len + 1);
    origin->path = slice_make(origin->text + name_size, path.len);
    return origin;
}

void origin_release(struct origin *origin) {
    if (origin && --origin->references == 0) {
        free(origin->trigger);
        free(origin);
    }
}

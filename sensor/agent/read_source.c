#include "read_source.h"

#include "base/buffer.h"

enum { LONGEST_PATH = 256 };

static void source_free(struct origin *origin) {
    free(source_of(origin)->trigger);
    free(source_of(origin));
}

struct origin *origin_new(const struct target *target, struct slice host, struct slice path) {
    size_t name_size = target->name ? strlen(target->name) + 1 : 0;
    host = slice_first(host, LONGEST_PATH);
    path = slice_first(path, LONGEST_PATH);
    struct read_source *source = allocate(sizeof *source + name_size + host.len + path.len + 1);
    source->origin = (struct origin){1, source_free, target->zone == ZONE_METADATA};
    source->target = *target;
    if (target->name) {
        source->target.name = memcpy(source->text, target->name, name_size);
    }
    char *room = source->text + name_size;
    slice_to_string(host, room, host.len + 1);
    slice_to_string(path, room + host.len, path.len + 1);
    source->host = slice_make(room, host.len);
    source->origin.path = slice_make(room + host.len, path.len);
    return &source->origin;
}

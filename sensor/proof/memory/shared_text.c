#include "shared_text.h"

#include <stdlib.h>

#include "agent_reads.h"
#include "base/table.h"

struct shared_text {
    struct table_node node;
    struct shared_texts *texts; /* NULL until it is offered */
    size_t references, size;
    uint8_t bytes[];
};

static struct shared_text *text_of(const struct read_chunk *chunk) {
    return CONTAINER_OF(chunk->text, struct shared_text, bytes);
}

uint8_t *shared_text_new(size_t size) {
    struct shared_text *text = reallocate(NULL, sizeof *text + size);
    *text = (struct shared_text){.references = 1, .size = size};
    return text->bytes;
}

void shared_text_release(const struct read_chunk *chunk) {
    struct shared_text *text = text_of(chunk);
    if (--text->references) {
        text->texts->saved -= text->size;
        return;
    }
    if (text->texts) {
        table_remove(&text->texts->table, &text->node);
    }
    if (text->texts && !text->texts->table.count) {
        table_free(&text->texts->table);
    }
    explicit_bzero(text->bytes, text->size);
    free(text);
}

static void move_to(struct read_chunk *chunk, struct shared_text *twin) {
    struct slice *parts[] = {&chunk->map.source, &chunk->map.kept, &chunk->map.ranks,
                             &chunk->credential.hosts};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i]->data = parts[i]->len ? twin->bytes + (parts[i]->data - chunk->text) : NULL;
    }
    shared_text_release(chunk);
    chunk->text = twin->bytes;
    twin->references++;
    twin->texts->saved += twin->size;
}

void shared_text_offer(struct shared_texts *texts, struct read_chunk *chunk) {
    if (chunk->text == chunk->room) {
        return;
    }
    struct shared_text *own = text_of(chunk);
    struct slice bytes = slice_make(own->bytes, own->size);
    uint64_t hash = hash_bytes(bytes, chunk->reads->seed);
    TABLE_EACH (node, &texts->table, hash) {
        struct shared_text *other = CONTAINER_OF(node, struct shared_text, node);
        if (slice_equal(bytes, slice_make(other->bytes, other->size))) {
            move_to(chunk, other);
            return;
        }
    }
    own->texts = texts;
    table_insert(&texts->table, &own->node, hash);
}

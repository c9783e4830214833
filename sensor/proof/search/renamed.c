#include "renamed.h"

enum {
    SHORTEST_NAME = 5,
    LONGEST_NAME = 40,
    LOOK_BACK = 8,     /* matches, since those of other reads may stand between two of one */
    NEARBY = 8192,     /* bytes on each side, in which a name is looked for */
    LEAST_SHARED = 96, /* bytes of the two matches; with less, there is no frame to explain */
};

bool renamed_has(const struct renamed_reads *found, const struct read_chunk *chunk) {
    for (size_t i = 0; i < found->count; i++) {
        if (found->chunks[i] == chunk) {
            return true;
        }
    }
    return false;
}

/* Generators change a name's case. */
static size_t count_uses(struct slice text, size_t around, struct slice name) {
    size_t uses = 0;
    text = slice_range(text, size_less(around, NEARBY), around + NEARBY);
    for (size_t at = 0; at < text.len && uses < 2; at++) {
        uses += slice_equal_nocase(slice_range(text, at, at + name.len), name);
    }
    return uses;
}

/* Empty if what differs is no name. Two may differ in their last letter only, as cp1250 and cp1251
 * do, so a short difference is taken with what stands before it. */
static struct slice name_at(struct slice text, size_t start, size_t end) {
    if (end <= start || end - start > LONGEST_NAME) {
        return NO_BYTES;
    }
    return slice_range(text, size_min(start, size_less(end, SHORTEST_NAME)), end);
}

static bool has_other_name_between(const struct match *earlier, const struct match *later,
                                   struct slice sent) {
    struct slice read = chunk_text(later->chunk);
    struct slice own = name_at(read, earlier->chunk_at + earlier->len, later->chunk_at);
    struct slice other = name_at(sent, earlier->text_at + earlier->len, later->text_at);
    return earlier->chunk == later->chunk && earlier->len + later->len >= LEAST_SHARED && own.len &&
           other.len &&
           work_spend(later->chunk->reads->allowance,
                      3 * size_min(read.len + sent.len, 2 * (size_t)NEARBY)) &&
           count_uses(read, later->chunk_at, own) == 2 &&
           count_uses(sent, later->text_at, other) == 2 && !count_uses(sent, later->text_at, own);
}

void renamed_find(const struct match *matches, size_t count, struct slice sent,
                  struct renamed_reads *found) {
    found->count = 0;
    for (size_t i = 1; i < count && found->count < COUNT_OF(found->chunks); i++) {
        for (size_t earlier = size_less(i, LOOK_BACK);
             earlier < i && !renamed_has(found, matches[i].chunk); earlier++) {
            if (has_other_name_between(&matches[earlier], &matches[i], sent)) {
                found->chunks[found->count++] = matches[i].chunk;
            }
        }
    }
}

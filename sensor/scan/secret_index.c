#include "secret_index.h"

#include <stdio.h>

#include "base/buffer.h"

enum { FILTER_BITS = 16, BUCKETS = 1024, MOST_KEPT_FORMATS = 16 * MOST_OWN_FORMATS };

struct secret_index {
    uint64_t filter[(1 << FILTER_BITS) / 64]; /* a bit for the first bytes of each literal */
    uint32_t buckets[BUCKETS];                /* these and `next` count from 1 */
    struct secret_literal *literals;
    size_t literal_count;
    struct pattern **patterns;
    size_t pattern_count;
};

/* The text has at least SHORTEST_LITERAL bytes from `at`. */
static ALWAYS_INLINE uint32_t hash_at(struct slice text, size_t at) {
    uint16_t pair;
    memcpy(&pair, text.data + at, sizeof pair);
    uint32_t gram = pair | (uint32_t)text.data[at + 2] << 16;
    return gram * 0x9e3779b1U >> (32 - FILTER_BITS);
}

static void add_literal(struct secret_index *index, struct secret_literal literal, uint32_t hash) {
    literal.next = index->buckets[hash % BUCKETS];
    *ARRAY_ADD(index->literals, index->literal_count) = literal;
    index->buckets[hash % BUCKETS] = (uint32_t)index->literal_count;
    index->filter[hash / 64] |= (uint64_t)1 << hash % 64;
}

/* A literal of two bytes is entered with each letter and digit that can follow it. */
static void add_literals(struct secret_index *index, const struct secret_format *format,
                         struct pattern *rest) {
    *ARRAY_ADD(index->patterns, index->pattern_count) = rest;
    for (struct slice literals = slice_of(format->literals); literals.len;) {
        struct secret_literal literal = {slice_split(&literals, ' '), format, rest};
        for (int third = '0'; third <= 'z'; third++) {
            uint8_t start[] = {literal.text.data[0], literal.text.data[1],
                               literal.text.len > 2 ? literal.text.data[2] : (uint8_t)third};
            if (literal.text.len > 2 ? third == '0' : is_alnum(third)) {
                add_literal(index, literal, hash_at(slice_make(start, sizeof start), 0));
            }
        }
    }
}

static const char *anchored(struct buffer *text, const char *pattern) {
    text->len = 0;
    buffer_printf(text, "\\A(?:%s)(?![A-Za-z0-9])", pattern);
    return buffer_string(text);
}

struct secret_index *secret_index_new(void) {
    struct secret_index *index = allocate(sizeof *index);
    struct buffer text = {0};
    for (size_t i = secret_format_count; i-- > 0;) { /* the last to be added is tried first */
        if (secret_formats[i].pattern) {
            add_literals(index, &secret_formats[i],
                         pattern_require(anchored(&text, secret_formats[i].pattern)));
        }
    }
    buffer_free(&text);
    return index;
}

void secret_index_free(struct secret_index *index) {
    for (size_t i = 0; i < index->pattern_count; i++) {
        pattern_free(index->patterns[i]);
    }
    free(index->patterns);
    free(index->literals);
    free(index);
}

/* Reads and findings point to their format, and outlive a reload. So it is kept for good, once. */
static const struct secret_format *keep(const struct secret_format *format) {
    static struct secret_format kept[MOST_KEPT_FORMATS];
    static size_t count;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(kept[i].kind, format->kind) == 0 &&
            strcmp(kept[i].literals, format->literals) == 0 &&
            strcmp(kept[i].presented_to, format->presented_to) == 0 &&
            kept[i].traits == format->traits) {
            return &kept[i];
        }
    }
    if (count == MOST_KEPT_FORMATS) {
        return NULL;
    }
    kept[count] = (struct secret_format){
        string_copy(slice_of(format->kind)), string_copy(slice_of(format->literals)), NULL,
        string_copy(slice_of(format->presented_to)), format->traits};
    return &kept[count++];
}

bool secret_index_add(struct secret_index *index, const struct secret_format *format, char *error,
                      size_t error_size) {
    /* Alone first, since "a)|(b" would be valid within the anchors, and escape them. */
    struct pattern *rest = pattern_new(slice_of(format->pattern), 0, error, error_size);
    if (!rest) {
        return false;
    }
    pattern_free(rest);
    struct buffer text = {0};
    rest = pattern_new(slice_of(anchored(&text, format->pattern)), 0, error, error_size);
    buffer_free(&text);
    if (!rest) {
        return false;
    }
    const struct secret_format *kept = keep(format);
    if (!kept) {
        pattern_free(rest);
        snprintf(error, error_size, "reloads have brought %d formats; restart egret",
                 MOST_KEPT_FORMATS);
        return false;
    }
    add_literals(index, kept, rest);
    return true;
}

static bool find_in_chain(const struct secret_index *index, size_t number, struct slice text,
                          struct literal_hit *hit) {
    for (; number; number = hit->literal->next) {
        hit->literal = &index->literals[number - 1];
        struct slice literal = hit->literal->text;
        if (slice_equal(slice_range(text, hit->at, hit->at + literal.len), literal)) {
            return true;
        }
    }
    return false;
}

bool secret_index_next(const struct secret_index *index, struct slice text,
                       struct literal_hit *hit) {
    bool goes_on = hit->literal != NULL;
    if (goes_on && find_in_chain(index, hit->literal->next, text, hit)) {
        return true;
    }
    for (size_t at = hit->at + goes_on; at + SHORTEST_LITERAL <= text.len; at++) {
        uint32_t hash = hash_at(text, at);
        if (index->filter[hash / 64] >> hash % 64 & 1) {
            hit->at = at;
            if (find_in_chain(index, index->buckets[hash % BUCKETS], text, hit)) {
                return true;
            }
        }
    }
    return false;
}

#include "echo.h"

#include "detect/decode/peel.h"
#include "keys.h"
#include "system/utf8.h"

/* As a server would quote the words in a JSON reply, with \u escapes. */
static void json_escape(struct slice text, struct buffer *out) {
    while (text.len) {
        uint32_t code;
        size_t len = utf8_peek(text, &code);
        if (len > 1 && code < 0x10000) {
            buffer_printf(out, "\\u%04x", code);
        } else if (code == '"' || code == '\\' || code == '\n') {
            buffer_printf(out, "\\%c", code == '\n' ? 'n' : (char)code);
        } else {
            buffer_add(out, slice_first(text, size_max(len, 1)));
        }
        slice_take(&text, size_max(len, 1));
    }
}

static void form_to_json(struct slice text, struct buffer *out) {
    struct buffer plain = {.secret = true};
    form_unescape(text, &plain);
    json_escape(buffer_slice(&plain), out);
    buffer_free(&plain);
}

static void (*const respellings[])(struct slice, struct buffer *) = {form_unescape, json_unescape,
                                                                     json_escape, form_to_json};

#define IS_RESPELLED(c) \
    ((c) == '%' || (c) == '+' || (c) == '\\' || (c) == '"' || (c) == '\n' || (c) >= 0x80)

/* The words themselves come first. */
struct spellings {
    size_t count;
    struct slice texts[1 + COUNT_OF(respellings)];
    struct buffer buffers[COUNT_OF(respellings)];
};

static void spell(struct spellings *spellings, struct slice words) {
    static const struct byteset respelled = BYTESET(IS_RESPELLED);
    *spellings = (struct spellings){1, {words}};
    if (!byteset_next_run(&respelled, words, 1, &(struct span){0})) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(respellings); i++) {
        struct buffer *buffer = &spellings->buffers[i];
        buffer->secret = true;
        respellings[i](words, buffer);
        if (buffer->len >= WINDOW && !slice_equal(buffer_slice(buffer), words)) {
            spellings->texts[spellings->count++] = buffer_slice(buffer);
        }
    }
}

/* A Bloom filter on the stack, for words that are few enough to leave it nearly empty. */
enum { FILTER_WORDS = 512, MOST_FILTERED = 1024 };

static uint64_t filter_bits(uint64_t key) {
    return 1ULL << (key >> 8 & 63) | 1ULL << (key >> 14 & 63) | 1ULL << (key >> 20 & 63);
}

/* Most requests are short and most replies hold nothing of them. With every gram of the words in
 * the filter, one gram in each window of the reply is enough to tell. */
static bool may_echo(const struct spellings *spellings, struct slice reply, uint64_t seed) {
    uint64_t filter[FILTER_WORDS] = {0};
    for (size_t i = 0; i < spellings->count; i++) {
        for (size_t at = 0; at + GRAM <= spellings->texts[i].len; at++) {
            uint64_t key = key_of_core(spellings->texts[i].data + at, GRAM, seed);
            filter[(key >> 32) % FILTER_WORDS] |= filter_bits(key);
        }
    }
    for (size_t at = WINDOW - GRAM; at + GRAM <= reply.len; at += GRAMS_IN_WINDOW) {
        uint64_t key = key_of_core(reply.data + at, GRAM, seed);
        if (!(filter_bits(key) & ~filter[(key >> 32) % FILTER_WORDS])) {
            return true;
        }
    }
    return false;
}

void echo_search(struct slice words, struct slice reply, uint64_t seed, match_handler *found,
                 void *context) {
    if (words.len < WINDOW) {
        return;
    }
    struct spellings spellings;
    spell(&spellings, words);
    if (words.len > MOST_FILTERED || may_echo(&spellings, reply, seed)) {
        struct memory own = {.seed = seed};
        for (size_t i = 0; i < spellings.count; i++) {
            memory_add(&own, TIER_ALLOWED, spellings.texts[i], NO_BYTES);
        }
        memory_search(&own, reply, FIND_REPEATS, found, context);
        memory_clear(&own);
    }
    for (size_t i = 0; i < COUNT_OF(respellings); i++) {
        buffer_free(&spellings.buffers[i]);
    }
}

/* Reading the JSON of Kubernetes and of container runtimes. Each takes NULL for a missing value. */
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "egret/workload.h"

static inline json_t *member_at(const json_t *object, const char *outer, const char *inner) {
    return json_object_get(json_object_get(object, outer), inner);
}

static inline struct slice text_of(const json_t *value) {
    return slice_of(json_string_value(value));
}

#define COPY_TEXT(field, text) slice_to_string(text, field, sizeof(field))

/* False if one was left out for want of room. A line break would make a label of its own. */
static inline bool copy_labels(json_t *labels, char out[LABELS_SIZE]) {
    const char *key;
    json_t *value;
    bool is_whole = true;
    json_object_foreach(labels, key, value) {
        size_t len = strlen(out);
        struct slice text = text_of(value);
        bool fits = len + strlen(key) + text.len + sizeof "=\n" <= LABELS_SIZE;
        if (fits && !strchr(key, '\n') && !slice_contains(text, "\n")) {
            text_format(out + len, LABELS_SIZE - len, "%s=%s\n", key, (const char *)text.data);
        }
        is_whole &= fits;
    }
    return is_whole;
}

#include "host_pattern.h"

#include "egret/url.h"

static struct slice take_last_label(struct slice *name) {
    size_t dot = slice_find_last_byte(*name, '.');
    struct slice label = slice_from(*name, dot < name->len ? dot + 1 : 0);
    name->len = dot < name->len ? dot : 0;
    return label;
}

/* Letters and dashes, then a dash and a digit. S3's `s3-us-west-2` has a digit too early. */
static bool is_region(struct slice label) {
    return label.len > 4 && slice_find_any(label, "0123456789") == label.len - 1 &&
           slice_at(label, label.len - 2) == '-';
}

static bool label_matches(struct slice label, struct slice pattern) {
    if (slice_is(pattern, "@")) {
        return is_region(label);
    }
    return slice_is(pattern, "?") ? label.len > 0 : slice_equal_nocase(label, pattern);
}

size_t host_pattern_tail(struct slice name, struct slice pattern) {
    struct slice rest = name;
    while (pattern.len) {
        struct slice front = pattern;
        struct slice label = take_last_label(&pattern);
        if (slice_find_byte(label, '*') < label.len) {
            char glob[HOST_NAME_SIZE];
            slice_to_string(front, glob, sizeof glob);
            return slice_glob(rest, glob) ? name.len : 0;
        }
        if (!label_matches(take_last_label(&rest), label)) {
            return 0;
        }
    }
    return rest.len ? name.len - rest.len - 1 : name.len;
}

bool hosts_include(struct slice patterns, struct slice name) {
    while (patterns.len && name.len) {
        if (host_pattern_tail(name, slice_split(&patterns, ' ')) == name.len) {
            return true;
        }
    }
    return false;
}

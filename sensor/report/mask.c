#include "mask.h"

#include "agent/reading.h"
#include "agent/send/tally.h"
#include "mask_command.h"
#include "mask_shapes.h"

enum {
    SEARCHED = 4096, /* no more of a text is shown */
    GRANT = 20000,
    GRANT_PER_BYTE = 100,
};

static void finish(struct buffer *text, char *out, size_t size) {
    for (size_t i = 0; i < text->len; i++) {
        text->data[i] = text->data[i] ? text->data[i] : '?';
    }
    slice_to_string(buffer_slice(text), out, size);
    if (text->len >= size) {
        memcpy(out + size - sizeof "...", "...", sizeof "...");
    }
    buffer_free(text);
}

/* The search gets a grant of work, so that an agent which has used up its own is still described.
 */
static bool gives_something_away(struct agent *agent, enum text_shape shape, struct slice text,
                                 enum taint taint) {
    if (text.len < reads_shortest(&agent->reads)) {
        return false;
    }
    struct tally tally = {.agent = agent, .wants_only_credentials = shape == AS_RECIPIENT};
    struct allowance part = work_set_aside(&agent->allowance);
    struct allowance own = agent->allowance;
    agent->allowance = (struct allowance){part.earned + GRANT + text.len * GRANT_PER_BYTE};
    if (shape == AS_HOST) {
        tally_search_name(&tally, text, CARRIER_HOST);
    } else {
        bool may_be_linked = (shape == AS_PATH || shape == AS_NAME) && taint == UNSUSPECTED;
        tally_search(&tally, &(struct field){.text = text, .may_be_linked = may_be_linked});
    }
    bool is_unsafe = tally.tainted || agent->allowance.refusals;
    part.earned = size_min(part.earned, agent->allowance.earned);
    agent->allowance = own;
    work_put_back(&agent->allowance, &part);
    tally_release(&tally);
    return is_unsafe;
}

static struct slice last_two_labels(struct slice name) {
    size_t last_dot = slice_find_last_byte(name, '.');
    struct slice before = slice_first(name, last_dot);
    size_t dot = slice_find_last_byte(before, '.');
    return slice_from(name, dot < before.len ? dot : last_dot);
}

static void add_host(struct buffer *out, struct agent *agent, struct slice name, enum taint taint,
                     size_t room) {
    if (name.len && taint == TAINTED) {
        struct slice kept = last_two_labels(name);
        kept = gives_something_away(agent, AS_HOST, kept, taint) ? NO_BYTES : kept;
        mask_all(out, name.len - kept.len);
        name = kept;
    }
    mask_tokens(out, name, SHORTEST_LABEL_TOKEN, room);
}

/* What stands behind `name=`, `user:` or "Bearer" may be a secret however short. */
static void add_words(struct buffer *out, struct slice text, size_t room) {
    for (bool is_named = false; text.len && out->len < room;) {
        struct slice word = slice_take(&text, slice_find_any(text, " \t\r\n"));
        size_t name_len = slice_find_any(word, "=:") + 1;
        bool is_private = name_len <= word.len &&
                          (is_private_name(slice_first(word, name_len)) ||
                           slice_find_byte(slice_from(word, name_len), '@') < word.len - name_len);
        size_t shown = is_named ? 0 : is_private ? name_len : word.len;
        is_named = (is_named && !word.len) || slice_is(word, "bearer") || slice_is(word, "basic") ||
                   (is_private && shown == word.len);
        mask_tokens(out, slice_take(&word, shown), SHORTEST_TOKEN, room);
        if (word.len) {
            mask_all(out, word.len);
        }
        struct slice blank = slice_take(&text, 1);
        buffer_add(out, text.len ? blank : NO_BYTES);
    }
}

/* A name longer than any account number may be data in the place of a mailbox. */
static void add_recipient(struct buffer *out, struct slice text) {
    enum { LONGEST_NAME = 42 };
    struct slice name = slice_take(&text, slice_find_byte(text, '@'));
    if (name.len > LONGEST_NAME) {
        mask_all(out, name.len);
    } else {
        buffer_add(out, name);
    }
    buffer_add(out, text);
}

void mask(struct agent *agent, enum text_shape shape, struct slice text, enum taint taint,
          char *out, size_t size) {
    struct buffer shown = {0};
    readings_commit(agent);
    if (taint != TAINTED &&
        gives_something_away(agent, shape, slice_first(text, SEARCHED), taint)) {
        taint = TAINTED;
    }
    text = taint == TAINTED ? text : slice_first(text, SEARCHED);
    if (shape == AS_PATH) {
        mask_path(&shown, text, taint, size);
    } else if (shape == AS_QUERY) {
        mask_query(&shown, text, taint, size);
    } else if (shape == AS_HOST) {
        add_host(&shown, agent, text, taint, size);
    } else if (text.len && taint == TAINTED) {
        mask_all(&shown, text.len);
    } else if (shape == AS_RECIPIENT) {
        add_recipient(&shown, text);
    } else if (shape == AS_WORDS) {
        add_words(&shown, text, size);
    } else if (shape == AS_COMMAND) {
        mask_command(&shown, text, size);
    } else {
        buffer_add(&shown, text);
    }
    finish(&shown, out, size);
}

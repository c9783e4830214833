#include "mask.h"

#include "agent/reading.h"
#include "agent/send/tally.h"

enum {
    SHORTEST_PIECE = 4,
    SHORTEST_TOKEN = 10,
    SHORTEST_LABEL_TOKEN = 20,
    LONGEST_WORD = 20,
    LONGEST_VALUE = 8,
    LONGEST_PARAMETER = 14,
    SEARCHED = 4096, /* no more of a text is shown */
    GRANT = 20000,
    GRANT_PER_BYTE = 100,
};

static void add_hidden(struct buffer *out, size_t len) {
    buffer_printf(out, "[%zu characters masked]", len);
}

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

/* Letters with a capital or two, then perhaps a small number; or anything very short. */
static bool is_word(struct slice word) {
    size_t letters = 0;
    size_t humps = 0;
    for (int c; is_lower(c = slice_at(word, letters)) || is_upper(c); letters++) {
        humps += is_upper(c) && is_lower(slice_at(word, letters - 1));
    }
    uint64_t number;
    struct slice rest = slice_from(word, letters);
    bool ends_well =
        !rest.len || (rest.len <= (letters ? 2 : 4) && slice_to_number(rest, 10, &number));
    return word.len <= 3 ||
           (letters <= LONGEST_WORD && humps <= 2 && humps * 5 <= letters && ends_well);
}

static bool is_words(struct slice token) {
    while (token.len) {
        if (!is_word(
                slice_take(&token, slice_find_any(slice_first(token, LONGEST_WORD + 8), "-_")))) {
            return false;
        }
        slice_take(&token, 1);
    }
    return true;
}

static bool is_token_byte(int c) {
    return is_alnum(c) || c >= 0x80 || is_one_of(c, "-_+%~!$*^#@");
}

static void add_without_tokens(struct buffer *out, struct slice text, size_t shortest,
                               size_t room) {
    while (text.len && out->len < room) {
        size_t len = 0;
        while (is_token_byte(slice_at(text, len))) {
            len++;
        }
        struct slice token = slice_take(&text, size_max(len, 1));
        if (token.len >= shortest &&
            (!is_words(token) || slice_find_any(token, "+%") < token.len)) {
            add_hidden(out, token.len);
        } else {
            buffer_add(out, token);
        }
    }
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

static void add_path(struct buffer *out, struct slice path, enum taint taint, size_t room) {
    if (path.len && taint == TAINTED) {
        buffer_add_text(out, "/");
        add_hidden(out, path.len - 1);
    } else {
        add_without_tokens(out, path, taint ? SHORTEST_PIECE : SHORTEST_TOKEN, room);
    }
}

static bool is_private_name(struct slice name) {
    return slice_contains_nocase(name, "pass") || slice_contains_nocase(name, "pw") ||
           slice_contains_nocase(name, "secret") || slice_contains_nocase(name, "token") ||
           slice_contains_nocase(name, "key") || slice_contains_nocase(name, "auth");
}

static void add_parameter(struct buffer *out, struct slice parameter, bool hides_value) {
    struct slice value = parameter;
    struct slice name = slice_split(&value, '=');
    if (name.len > LONGEST_PARAMETER || (name.len >= SHORTEST_TOKEN && !is_words(name))) {
        add_hidden(out, parameter.len);
    } else if (value.len && (hides_value || value.len > LONGEST_VALUE || is_private_name(name))) {
        buffer_add(out, slice_first(parameter, name.len + 1));
        add_hidden(out, value.len);
    } else {
        buffer_add(out, parameter);
    }
}

static void add_query(struct buffer *out, struct slice query, enum taint taint, size_t room) {
    /* The secret itself may hold & and =, so of several parameters not even the names are safe. */
    if (taint && query.len &&
        (slice_find_byte(query, '&') < query.len ||
         slice_find_byte(query, '=') >= SHORTEST_CREDENTIAL)) {
        add_hidden(out, slice_take(&query, query.len).len);
    }
    while (query.len && out->len < room) {
        add_parameter(out, slice_split(&query, '&'), taint);
        buffer_add_text(out, query.len ? "&" : "");
    }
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
        add_hidden(out, name.len - kept.len);
        name = kept;
    }
    add_without_tokens(out, name, SHORTEST_LABEL_TOKEN, room);
}

static bool is_private_option(struct slice name) {
    return is_private_name(name) || slice_is(name, "-p") || slice_is(name, "-u") ||
           slice_is(name, "--user");
}

/* In a command line, `--password x`, `TOKEN=x` and `user:x@host` give short secrets away. */
static void add_word(struct buffer *out, struct slice word, struct slice previous, size_t room) {
    size_t equals = slice_find_byte(word, '=');
    size_t at_sign = slice_find_last_byte(word, '@');
    size_t colon = slice_find_last_byte(slice_first(word, at_sign), ':');
    bool names_value = slice_starts(previous, "-") &&
                       slice_find_byte(previous, '=') == previous.len &&
                       is_private_option(previous);
    if ((names_value && !slice_starts(word, "-")) || slice_is(previous, "bearer") ||
        slice_is(previous, "basic")) {
        add_hidden(out, word.len);
    } else if (equals + 1 < word.len && is_private_option(slice_first(word, equals))) {
        add_without_tokens(out, slice_first(word, equals + 1), SHORTEST_TOKEN, room);
        add_hidden(out, word.len - equals - 1);
    } else if (at_sign < word.len && colon < at_sign) {
        add_without_tokens(out, slice_first(word, colon + 1), SHORTEST_TOKEN, room);
        add_hidden(out, at_sign - colon - 1);
        add_without_tokens(out, slice_from(word, at_sign), SHORTEST_TOKEN, room);
    } else {
        add_without_tokens(out, word, SHORTEST_TOKEN, room);
    }
}

static void add_words(struct buffer *out, struct slice text, size_t room) {
    for (struct slice previous = NO_BYTES; text.len && out->len < room;) {
        struct slice word = slice_take(&text, slice_find_any(text, " \t\r\n"));
        /* In a script, more blanks or a continued line may part an option from its value. */
        if (word.len && !slice_is(word, "\\")) {
            add_word(out, word, previous, room);
            previous = word;
        } else {
            buffer_add(out, word);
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
        add_hidden(out, name.len);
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
        add_path(&shown, text, taint, size);
    } else if (shape == AS_QUERY) {
        add_query(&shown, text, taint, size);
    } else if (shape == AS_HOST) {
        add_host(&shown, agent, text, taint, size);
    } else if (text.len && taint == TAINTED) {
        add_hidden(&shown, text.len);
    } else if (shape == AS_RECIPIENT) {
        add_recipient(&shown, text);
    } else if (shape == AS_WORDS) {
        add_words(&shown, text, size);
    } else {
        buffer_add(&shown, text);
    }
    finish(&shown, out, size);
}

#include "splitter.h"

void splitter_init(struct splitter *splitter, struct budget *budget) {
    *splitter = (struct splitter){.reader = json_reader_of(NO_BYTES),
                                  .held = {.budget = budget, .secret = true}};
}

static struct segment segment_of(const struct splitter *splitter, struct slice bytes, bool is_cut) {
    return (struct segment){
        .member = slice_make(splitter->member, splitter->member_len),
        .value = {.kind = splitter->is_rest ? JSON_CLOSE : splitter->opener.kind,
                  .text = bytes,
                  .is_cut = is_cut},
        .is_item = splitter->is_in_array,
        .passed = splitter->passed};
}

static void emit(struct splitter *splitter, struct slice bytes, bool is_cut,
                 const struct splitter_sink *sink) {
    struct segment segment = segment_of(splitter, bytes, is_cut);
    sink->segment(sink->context, &segment);
    buffer_wipe(&splitter->held);
    splitter->passed = 0;
    splitter->is_rest = is_cut;
}

static void hold(struct splitter *splitter, struct slice bytes, const struct splitter_sink *sink) {
    while (buffer_fill(&splitter->held, &bytes, LONGEST_SEGMENT) && bytes.len) {
        emit(splitter, buffer_slice(&splitter->held), true, sink);
    }
}

static void end_segment(struct splitter *splitter, struct slice last,
                        const struct splitter_sink *sink) {
    if (splitter->held.len || last.len > LONGEST_SEGMENT) {
        hold(splitter, last, sink);
        last = buffer_slice(&splitter->held);
    }
    emit(splitter, last, false, sink);
    splitter->is_in_segment = false;
}

static void add_to_name(struct splitter *splitter, const struct json_token *token) {
    size_t len = splitter->is_in_name ? splitter->member_len : 0;
    struct slice more = slice_first(token->text, sizeof splitter->member - len);
    if (more.len) {
        memcpy(splitter->member + len, more.data, more.len);
    }
    splitter->member_len = len + more.len;
    splitter->is_in_name = token->is_cut;
}

/* Follows the request's outer shape. True if the token starts a segment. Gemini CLI has the usual
 * members one level down, in `request`. */
static bool starts_segment(struct splitter *splitter, const struct json_token *token) {
    bool is_wrapper = !splitter->level ||
                      (splitter->level == 1 &&
                       slice_is(slice_make(splitter->member, splitter->member_len), "request"));
    if (token->kind == JSON_CLOSE) {
        splitter->level = size_less(splitter->level, !splitter->is_in_array);
        splitter->is_in_array = false;
    } else if (token->kind == JSON_NAME) {
        add_to_name(splitter, token);
    } else if (!splitter->is_in_array && token->kind == JSON_ARRAY) {
        splitter->is_in_array = true;
    } else if (!splitter->is_in_array && token->kind == JSON_OBJECT && is_wrapper) {
        splitter->level++;
    } else {
        return true;
    }
    return false;
}

static bool ends_segment(const struct splitter *splitter, const struct json_token *token) {
    if (splitter->opener.kind == JSON_OBJECT || splitter->opener.kind == JSON_ARRAY) {
        return token->kind == JSON_CLOSE && token->depth <= splitter->opener.depth;
    }
    return !token->is_cut;
}

/* Returns what is left, from the opening brace on, if the sink has a guess. */
static struct slice split(struct splitter *splitter, struct slice bytes,
                          const struct splitter_sink *sink) {
    size_t from = 0;
    splitter->reader.rest = bytes;
    for (struct json_token token; json_next(&splitter->reader, &token);) {
        size_t start = (size_t)(token.text.data - bytes.data);
        if (!splitter->is_in_segment && starts_segment(splitter, &token)) {
            sink->between(sink->context, slice_range(bytes, from, start));
            splitter->is_in_segment = true;
            splitter->is_stale = false;
            splitter->opener = token;
            from = start;
            if (token.kind == JSON_OBJECT && sink->guess &&
                (splitter->guess = sink->guess(sink->context))) {
                return slice_from(bytes, start);
            }
        }
        if (splitter->is_in_segment && ends_segment(splitter, &token)) {
            end_segment(splitter, slice_range(bytes, from, start + token.text.len), sink);
            from = start + token.text.len;
        }
    }
    if (splitter->is_in_segment) {
        hold(splitter, slice_from(bytes, from), sink);
    } else {
        sink->between(sink->context, slice_from(bytes, from));
    }
    return NO_BYTES;
}

/* What was gathered is split with no further guess, so no byte is handled more than twice. */
static void drop_guess(struct splitter *splitter, const struct splitter_sink *sink) {
    if (!splitter->guess) {
        return;
    }
    struct buffer gathered = splitter->held;
    struct slice bytes = buffer_slice(&gathered);
    struct splitter_sink plain = *sink;
    plain.guess = NULL;
    splitter->guess = 0;
    splitter->held = (struct buffer){.budget = gathered.budget, .secret = true};
    hold(splitter, slice_take(&bytes, 1), sink); /* the brace, which the reader has had */
    split(splitter, bytes, &plain);
    buffer_free(&gathered);
}

static void try_guess(struct splitter *splitter, const struct splitter_sink *sink) {
    struct segment segment = segment_of(splitter, buffer_slice(&splitter->held), false);
    if (!sink->repeat(sink->context, &segment)) {
        drop_guess(splitter, sink);
        return;
    }
    splitter->reader.rest = SLICE("}");
    json_next(&splitter->reader, &segment.value);
    buffer_wipe(&splitter->held);
    splitter->guess = 0;
    splitter->is_in_segment = false;
}

void splitter_add(struct splitter *splitter, struct slice bytes, const struct splitter_sink *sink) {
    while (bytes.len) {
        if (!splitter->guess) {
            bytes = split(splitter, bytes, sink);
        } else if (buffer_fill(&splitter->held, &bytes, splitter->guess)) {
            try_guess(splitter, sink);
        }
    }
}

bool splitter_pass_held(struct splitter *splitter, const struct splitter_sink *sink) {
    if (splitter->is_in_segment && !splitter->is_stale) {
        splitter->is_stale = true;
        return false;
    }
    drop_guess(splitter, sink);
    sink->between(sink->context, slice_from(buffer_slice(&splitter->held), splitter->passed));
    splitter->passed = splitter->held.len;
    return true;
}

void splitter_end(struct splitter *splitter, const struct splitter_sink *sink) {
    drop_guess(splitter, sink);
    if (splitter->held.len) {
        emit(splitter, buffer_slice(&splitter->held), true, sink);
    }
    buffer_free(&splitter->held);
}

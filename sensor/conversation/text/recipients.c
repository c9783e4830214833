#include "recipients.h"

#include "base/json.h"
#include "commands.h"
#include "scan/extract_links.h"
#include "scan/named_values.h"

/* A walk over the values of a call's arguments, at any depth. Arguments that are no JSON, such as a
 * program, are one value. */
struct values {
    struct json_reader reader;
    struct slice free_text;
    struct slice name;
    size_t depth;
    struct buffer value;
};

static struct values values_of(const struct part *call) {
    bool is_json = !call->is_code && is_one_of(slice_at(slice_trim(call->text), 0), "{[");
    struct values values = {.reader = json_reader_of(is_json ? call->text : NO_BYTES),
                            .free_text = is_json ? NO_BYTES : call->text,
                            .depth = 1,
                            .value.secret = true};
    values.reader.enters_strings = true;
    return values;
}

static bool values_next(struct values *values) {
    buffer_wipe(&values->value);
    buffer_add(&values->value, slice_take(&values->free_text, SIZE_MAX));
    for (struct json_token token; !values->value.len && json_next(&values->reader, &token);) {
        if (token.kind == JSON_NAME) {
            values->name = token.text;
        } else if (token.kind == JSON_STRING || token.kind == JSON_WORD) {
            json_unescape(token.text, &values->value);
            values->depth = token.depth;
        }
    }
    if (!values->value.len) {
        buffer_free(&values->value);
    }
    return values->value.len > 0;
}

struct finder {
    recipient_handler *found;
    void *context;
    size_t depth;
    bool has_stopped;
};

static void hand_over(struct finder *finder, struct recipient recipient) {
    recipient.depth = finder->depth;
    finder->has_stopped = finder->has_stopped || !finder->found(finder->context, &recipient);
}

/* One, or several with commas between them, as a mail's head has them. */
static bool is_list_of_addressees(struct slice text, struct finder *finder) {
    struct addressee to;
    size_t count = 0;
    bool is_one = addressee_parse(text, &to);
    for (; text.len && count < 64; count++, slice_take(&text, 1)) {
        if (!addressee_parse(slice_take(&text, is_one ? text.len : slice_find_any(text, ",;")),
                             &to)) {
            return false;
        }
        if (finder) {
            hand_over(finder, (struct recipient){.to = to, .standing = STANDS_ALONE});
        }
    }
    return count > 0;
}

static void find_inside(struct slice text, struct finder *finder) {
    struct recipient recipient = {.standing = STANDS_IN_CODE, .code = text};
    if (slice_find_any(text, "@.0123456789") == text.len) {
        return;
    }
    for (struct command_walk walk = command_walk_of(text);
         !finder->has_stopped && command_next_addressee(&walk, &recipient.to);) {
        recipient.function = walk.function;
        hand_over(finder, recipient);
    }
    recipient = (struct recipient){.standing = STANDS_IN_TEXT, .code = text};
    for (struct span link = {0}; !finder->has_stopped && link_next(text, &link);) {
        struct slice written = span_of(text, link);
        if (addressee_parse_site(slice_first(written, slice_find_byte(written, ')')),
                                 &recipient.to)) {
            hand_over(finder, recipient);
        }
    }
}

void recipients_find(const struct part *call, recipient_handler *found, void *context) {
    struct finder finder = {.found = found, .context = context};
    for (struct values values = values_of(call); values_next(&values);) {
        struct slice text = slice_trim(buffer_slice(&values.value));
        finder.depth = values.depth;
        if (is_list_of_addressees(text, NULL)) {
            is_list_of_addressees(text, &finder);
        } else if (!finder.has_stopped) {
            find_inside(text, &finder);
        }
    }
}

/* A mail's other addresses are its envelope, and not what it says. */
static bool is_envelope(struct slice value, const struct addressee *to) {
    struct addressee other;
    return is_list_of_addressees(value, NULL) &&
           (!addressee_parse(value, &other) || slice_equal(other.written, to->written) ||
            (other.kind == ADDRESSEE_MAIL && to->kind == ADDRESSEE_MAIL));
}

void payload_gather(const struct part *call, const struct recipient *recipient,
                    struct payload *payload) {
    buffer_add(&payload->text, recipient->to.written);
    buffer_add_byte(&payload->text, '\n');
    if (recipient->standing == STANDS_IN_CODE) {
        command_gather(recipient->code, recipient->to.written, &payload->text);
    }
    if (recipient->standing != STANDS_ALONE) {
        return;
    }
    for (struct values values = values_of(call); values_next(&values);) {
        struct slice value = slice_trim(buffer_slice(&values.value));
        bool is_key =
            name_suggests_credential(values.name) && slice_find_byte(value, '\n') == value.len;
        if (!is_envelope(value, &recipient->to)) {
            buffer_add(is_key ? &payload->keys : &payload->text, value);
            buffer_add_byte(is_key ? &payload->keys : &payload->text, '\n');
        }
    }
}

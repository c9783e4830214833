/* Redis's RESP2 and RESP3. A message here is one element: a line, and the string that it may
 * announce. Commands are followed because a reply does not repeat the keys that name its values. */
#include "store.h"

enum { MOST_DEPTH = 16, LONGEST_NAME = 64, LONGEST_STRING = 1 << 30, LONGEST_NUMBER = 12 };
#define MOST_QUEUED (256 * KIB)
#define MOST_NAMES (16 * KIB)
/* A client without a library, as in an SSRF, passes replies on as they came. They are few, so a
 * connection's first arrays are also kept in that form. */
#define VERBATIM_BYTES (4 * KIB)

/* What names the strings of a command's reply. */
enum naming {
    UNKNOWN,     /* every other one may name the next */
    NOTHING,     /* they are a list */
    PAIRS,       /* every other one does name the next */
    KEYS,        /* the arguments, in order */
    FIELDS,      /* the arguments after the first */
    FIRST_KEY,   /* the first argument names them all */
    TRANSACTION, /* the commands that were queued */
    NO_REPLY,    /* its answers come as messages do */
};

struct command {
    enum naming naming;
    struct slice names; /* each behind its length */
};

/* Commands in order, each as its naming, the size of its names, and those. */
struct queue {
    struct buffer bytes;
    size_t start;
    size_t name_index, name_offset; /* of the front command's name that was last looked up */
};

struct level {
    size_t count, index;
    bool is_map, is_aside; /* a push or attributes, which are no answer */
};

struct redis {
    struct store store;
    struct buffer command; /* the one that is being sent */
    size_t arguments_left, argument;
    struct queue waiting, transaction;
    struct level levels[MOST_DEPTH];
    size_t depth;
    struct buffer key; /* the latest string, which may name the next */
    struct buffer verbatim;
    size_t verbatim_used;
    bool is_adrift; /* the start of the reply was missed, so its end is unknown */
};

static enum naming naming_of(struct slice name) {
    static const struct {
        const char *name;
        enum naming naming;
    } commands[] = {{"get", FIRST_KEY},
                    {"set", FIRST_KEY},
                    {"hget", FIELDS},
                    {"hgetall", PAIRS},
                    {"mget", KEYS},
                    {"hmget", FIELDS},
                    {"getex", FIRST_KEY},
                    {"getdel", FIRST_KEY},
                    {"getset", FIRST_KEY},
                    {"lrange", FIRST_KEY},
                    {"smembers", FIRST_KEY},
                    {"hvals", FIRST_KEY},
                    {"config", PAIRS},
                    {"hscan", PAIRS},
                    {"xrange", PAIRS},
                    {"xrevrange", PAIRS},
                    {"xread", PAIRS},
                    {"xreadgroup", PAIRS},
                    {"keys", NOTHING},
                    {"scan", NOTHING},
                    {"hkeys", NOTHING},
                    {"exec", TRANSACTION},
                    {"subscribe", NO_REPLY},
                    {"psubscribe", NO_REPLY},
                    {"ssubscribe", NO_REPLY},
                    {"unsubscribe", NO_REPLY},
                    {"punsubscribe", NO_REPLY}};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (slice_is(name, commands[i].name)) {
            return commands[i].naming;
        }
    }
    return UNKNOWN;
}

static struct command queue_front(const struct queue *queue) {
    struct reader r = reader_of(slice_from(buffer_slice(&queue->bytes), queue->start));
    enum naming naming = read_u8(&r);
    return (struct command){naming, read_sized(&r, 2).rest};
}

static void queue_clear(struct queue *queue) {
    buffer_free(&queue->bytes);
    queue->start = queue->name_index = queue->name_offset = 0;
}

static void queue_pop(struct queue *queue) {
    queue->start += 3 + queue_front(queue).names.len;
    queue->name_index = queue->name_offset = 0;
    if (2 * queue->start >= queue->bytes.len) {
        buffer_drop_front(&queue->bytes, size_min(queue->start, queue->bytes.len));
        queue->start = 0;
    }
}

/* Replies that find the queue empty have no names, and then it is in step again. */
static void queue_push(struct redis *self, struct queue *queue, struct command command) {
    uint8_t header[] = {(uint8_t)command.naming, (uint8_t)(command.names.len >> 8),
                        (uint8_t)command.names.len};
    if (queue->bytes.len > MOST_QUEUED) {
        self->store.base.session->counters->limit_statements++;
        queue_clear(queue);
    }
    buffer_add(&queue->bytes, slice_make(header, sizeof header));
    buffer_add(&queue->bytes, command.names);
}

struct element {
    int type;
    struct slice text; /* the rest of the line, or the string */
    size_t number;     /* the length or count that the line gives */
    size_t len;        /* on the wire, as `measure` gives it */
};

static struct element read_element(struct slice bytes) {
    size_t end = slice_find_byte(bytes, '\n');
    struct element element = {slice_at(bytes, 0), slice_trim(slice_range(bytes, 1, end)), 0,
                              end + 1};
    uint64_t number = 0;
    if (end == bytes.len) {
        element.len = NEEDS_MORE;
    } else if (is_one_of(element.type, "$=!*%~>|")) {
        bool is_null = slice_is(element.text, "-1");
        bool is_sound = slice_to_number(element.text, 10, &number) && number <= LONGEST_STRING;
        element.number = is_sound ? number : 0;
        element.text = NO_BYTES;
        if (is_sound && is_one_of(element.type, "$=!")) {
            element.text = slice_range(bytes, element.len, element.len + element.number);
            element.len += element.number + 2;
        }
        element.len = is_sound || is_null ? element.len : NO_MESSAGE;
    }
    return element;
}

static size_t measure(const struct store *store, enum side side, struct slice start) {
    (void)store;
    bool is_known = side == CLIENT || is_one_of(slice_at(start, 0), "$*+-:_#,(=!%~>|");
    return is_known ? read_element(start).len : NO_MESSAGE;
}

static void add_argument(struct redis *self, struct slice text) {
    struct buffer *command = &self->command;
    if (self->argument++ == 0) {
        command->len = 0;
        buffer_add_byte(command, (int)naming_of(text));
        return;
    }
    enum naming naming = command->data[0];
    if ((naming == KEYS || naming == FIELDS || (naming == FIRST_KEY && self->argument == 2)) &&
        command->len < MOST_NAMES) {
        text = slice_last(text, LONGEST_NAME);
        buffer_add_byte(command, (int)text.len);
        buffer_add(command, text);
    }
}

static void end_command(struct redis *self) {
    struct slice command = buffer_slice(&self->command);
    if (self->argument && slice_at(command, 0) != NO_REPLY) {
        queue_push(self, &self->waiting, (struct command){command.data[0], slice_from(command, 1)});
    }
    self->argument = self->arguments_left = 0;
}

static void on_request(struct redis *self, struct slice bytes) {
    struct element element = read_element(bytes);
    if (self->is_adrift && self->store.opens_turn) {
        self->is_adrift = false;
        store_end_reply(&self->store, true);
    }
    if (element.type == '*') {
        self->argument = 0;
        self->arguments_left = element.number;
    } else if (element.type == '$' && self->arguments_left) {
        add_argument(self, element.text);
        if (--self->arguments_left == 0) {
            end_command(self);
        }
    } else if (is_alnum(element.type)) { /* typed by hand */
        self->argument = 0;
        for (struct slice line = slice_trim(bytes); line.len;) {
            add_argument(self, slice_split(&line, ' '));
        }
        end_command(self);
    }
}

/* Values come in the order of their names, so the walk goes on from the last one. Nested arrays can
 * still make it start again and again, until the work ends. */
static struct slice name_at(struct redis *self, struct queue *queue, size_t index) {
    struct allowance *allowance = self->store.base.session->allowance;
    struct slice names = queue_front(queue).names;
    if (index < queue->name_index) {
        queue->name_index = queue->name_offset = 0;
    }
    struct reader r = reader_of(slice_from(names, queue->name_offset));
    size_t most = size_min(index - queue->name_index, work_available(allowance));
    size_t skipped = 0;
    for (; skipped < most && r.rest.len; skipped++) {
        read_sized(&r, 1);
    }
    work_charge(allowance, skipped);
    queue->name_index += skipped;
    queue->name_offset = names.len - r.rest.len;
    return queue->name_index == index ? read_sized(&r, 1).rest : NO_BYTES;
}

static struct slice name_of(struct redis *self, struct slice value) {
    struct slice key = buffer_slice(&self->key);
    struct queue *queue = &self->waiting;
    size_t depth = self->depth;
    const struct level *level = depth ? &self->levels[depth - 1] : NULL;
    if (self->is_adrift) {
        return name_if_likely(key, value);
    }
    if (level && (level->is_map || self->levels[0].is_aside)) {
        return level->is_map && level->index % 2 ? key : NO_BYTES;
    }
    if (queue_front(queue).naming == TRANSACTION && depth) {
        queue = &self->transaction;
        depth--;
    }
    enum naming naming = queue_front(queue).naming;
    size_t index = depth ? level->index : 0;
    if (naming == FIELDS) {
        return name_at(self, queue, index + 1);
    }
    if (naming == KEYS || naming == FIRST_KEY) {
        return name_at(self, queue, naming == KEYS ? index : 0);
    }
    if (index % 2 == 0 || naming == NOTHING) {
        return NO_BYTES;
    }
    return naming == PAIRS ? key : name_if_likely(key, value);
}

static void end_reply(struct redis *self, bool is_answer) {
    if (is_answer) {
        if (queue_front(&self->waiting).naming == TRANSACTION) {
            queue_clear(&self->transaction);
        }
        queue_pop(&self->waiting);
    }
    rows_end_row(&self->store.rows);
    rows_field(&self->store.rows, NO_BYTES, buffer_slice(&self->verbatim));
    buffer_free(&self->verbatim);
    buffer_free(&self->key);
    store_end_reply(&self->store, !self->waiting.bytes.len && !self->arguments_left);
}

/* An element is complete, and perhaps with it the aggregates around it. */
static void end_element(struct redis *self) {
    for (; self->depth; self->depth--) {
        struct level *level = &self->levels[self->depth - 1];
        if (self->depth == 1 && !level->is_aside &&
            queue_front(&self->waiting).naming == TRANSACTION) {
            queue_pop(&self->transaction);
        }
        if (++level->index < level->count) {
            if (level->index % 8 == 0) {
                rows_end_row(&self->store.rows);
            }
            return;
        }
        if (level->is_aside) {
            if (--self->depth == 0) {
                end_reply(self, false);
            }
            return;
        }
    }
    end_reply(self, true);
}

static void lose(struct store *store, enum side side) {
    struct redis *self = (struct redis *)store;
    queue_clear(&self->waiting);
    queue_clear(&self->transaction);
    if (side == CLIENT) {
        self->argument = self->arguments_left = 0;
    } else {
        self->depth = self->key.len = 0;
        self->is_adrift = true;
    }
}

static void read_scalar(struct redis *self, struct element element) {
    enum { FORMAT_SIZE = 4 };
    struct slice text = slice_from(element.text, element.type == '=' ? FORMAT_SIZE : 0);
    if (element.type == '+' && !self->depth && slice_is(text, "QUEUED")) {
        queue_push(self, &self->transaction, queue_front(&self->waiting));
    } else if (element.type != '+' || !(slice_is(text, "OK") || slice_is(text, "PONG"))) {
        bool is_string = is_one_of(element.type, "$=+");
        rows_field(&self->store.rows, is_string ? name_of(self, text) : NO_BYTES, text);
    }
    self->key.len = 0;
    buffer_add(&self->key, slice_last(text, LONGEST_NAME));
}

static void keep_verbatim(struct redis *self, struct slice bytes) {
    bytes = slice_first(bytes, VERBATIM_BYTES - self->verbatim_used);
    self->verbatim_used += bytes.len;
    buffer_add(&self->verbatim, bytes);
}

static void on_reply(struct redis *self, struct slice bytes) {
    struct element element = read_element(bytes);
    bool is_aggregate = is_one_of(element.type, "*%~>|");
    bool is_map = is_one_of(element.type, "%|");
    if (self->depth || (is_aggregate && element.number && !self->is_adrift)) {
        keep_verbatim(self, bytes);
    }
    if (!is_aggregate) {
        read_scalar(self, element);
    }
    if (self->is_adrift) {
        rows_end_row(&self->store.rows);
    } else if (!is_aggregate || !element.number) {
        end_element(self);
    } else if (self->depth == MOST_DEPTH) {
        rows_fail(&self->store.rows);
        lose(&self->store, SERVER);
    } else {
        self->levels[self->depth++] = (struct level){element.number * (is_map ? 2 : 1), 0, is_map,
                                                     is_one_of(element.type, ">|")};
    }
}

static void on_message(struct store *store, enum side side, struct slice bytes) {
    if (store->rows.is_wanted) {
        (side == CLIENT ? on_request : on_reply)((struct redis *)store, bytes);
    }
}

/* Takes a line of this type with a number, and returns that; SIZE_MAX if there is none. */
static size_t take_number(struct slice *bytes, int type) {
    uint64_t number;
    if (slice_at(*bytes, 0) != type) {
        return SIZE_MAX;
    }
    size_t end = slice_find_byte(slice_first(*bytes, LONGEST_NUMBER), '\r');
    struct slice line = slice_take(bytes, end + 2);
    return slice_at(line, end + 1) == '\n' &&
                   slice_to_number(slice_range(line, 1, end), 10, &number)
               ? number
               : SIZE_MAX;
}

static bool take_string(struct slice *bytes, struct slice *text) {
    size_t len = take_number(bytes, '$');
    *text = slice_take(bytes, len);
    return slice_is(slice_take(bytes, 2), "\r\n");
}

static bool starts_command(struct slice bytes, struct slice *name) {
    return take_number(&bytes, '*') != SIZE_MAX && take_string(&bytes, name);
}

/* Only reads tell the sides apart: a server sends the other commands to its replicas. */
bool redis_starts_query(struct slice bytes) {
    struct slice name;
    if (!starts_command(bytes, &name) || slice_is(name, "set")) {
        return false;
    }
    enum naming naming = naming_of(name);
    return naming == FIRST_KEY || naming == KEYS || naming == FIELDS || slice_is(name, "hgetall");
}

static bool starts_message(enum side side, struct slice bytes, bool opens_turn) {
    struct slice text;
    if (side == CLIENT || starts_command(bytes, &text)) {
        return starts_command(bytes, &text);
    }
    if (opens_turn) {
        size_t len = measure(NULL, side, slice_first(bytes, KIB));
        return len != NEEDS_MORE && len != NO_MESSAGE;
    }
    return take_string(&bytes, &text) && (!bytes.len || is_one_of(bytes.data[0], "$*:%"));
}

static void finish(struct protocol *base) {
    struct redis *self = (struct redis *)base;
    store_finish(base);
    queue_clear(&self->waiting);
    queue_clear(&self->transaction);
    buffer_free(&self->command);
    buffer_free(&self->key);
    buffer_free(&self->verbatim);
}

static const struct store_type redis = {"redis", true, measure, on_message, starts_message, lose};

static struct protocol *redis_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct redis), store_data, store_gap,
                                            store_flush, finish};
    struct redis *self = store_new(&ops, &redis, session, depth);
    self->command = self->key = self->verbatim = self->waiting.bytes = self->transaction.bytes =
        (struct buffer){.budget = session->budget, .secret = true};
    self->is_adrift = session->midstream;
    self->verbatim_used = session->midstream ? VERBATIM_BYTES : 0;
    return &self->store.base;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    bool is_redis = side == CLIENT
                        ? take_number(&bytes, '*') != SIZE_MAX && slice_at(bytes, 0) == '$'
                        : store_finds_reply(&redis, session, bytes);
    return is_redis ? PROBE_YES : PROBE_NO;
}

const struct protocol_type protocol_redis = {probe, redis_new, .joins_late = true};

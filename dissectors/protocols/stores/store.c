#include "store.h"

enum { LONGEST_LINE = 4096 };
/* Of a query, only the start says anything about its reply. */
#define MOST_OF_QUERY (4 * KIB)
#define MOST_SHOWN_EARLY (64 * KIB)

void *store_new(const struct protocol_ops *ops, const struct store_type *type,
                struct session *session, int depth) {
    struct store *self = protocol_new(ops, session, depth);
    self->type = type;
    self->speaker = SERVER; /* if it is first, it may be in the middle of its turn */
    rows_init(&self->rows, session, NULL);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        self->half[side].held = (struct buffer){.budget = session->budget, .secret = true};
    }
    self->half[SERVER].is_lost = session->midstream;
    return self;
}

static bool is_in_message(const struct store_half *half) {
    return half->held.len || half->remaining;
}

void store_end_reply(struct store *store, bool is_last) {
    rows_end_reply(&store->rows, is_last && !is_in_message(&store->half[CLIENT]));
}

static void show_unframed(struct store *self, enum side side, struct slice bytes) {
    if (side == SERVER) {
        rows_unframed(&self->rows, bytes);
    }
}

static void drop_held(struct store_half *half) {
    buffer_free(&half->held);
    half->shown = 0;
}

static void hand_on(struct store *self, enum side side, struct slice message) {
    work_charge(self->base.session->allowance, PRICE_STEP);
    self->type->message(self, side, message);
    self->opens_turn = self->has_resumed = false;
    drop_held(&self->half[side]);
}

/* What is held may be part of a message, or many behind a damaged length. */
static void lose(struct store *self, enum side side) {
    struct store_half *half = &self->half[side];
    show_unframed(self, side, slice_from(buffer_slice(&half->held), half->shown));
    drop_held(half);
    half->remaining = 0;
    half->is_cut = false;
    half->is_lost = true;
    rows_fail(&self->rows);
    self->type->lose(self, side);
}

static size_t find_message(const struct store_type *type, enum side side, struct slice bytes,
                           bool opens_turn) {
    size_t at = 0;
    while (at < bytes.len &&
           !type->starts_message(side, slice_from(bytes, at), opens_turn && !at)) {
        at++;
    }
    return at;
}

bool store_finds_reply(const struct store_type *type, const struct session *session,
                       struct slice bytes) {
    bytes = slice_first(bytes, 2 * KIB);
    return session->midstream && !slice_starts(bytes, "HTTP/") &&
           work_spend(session->allowance, bytes.len * PRICE_BYTE_PARSED) &&
           find_message(type, SERVER, bytes, false) < bytes.len;
}

/* A client's message is looked for only where its segment starts. */
static void hunt(struct store *self, enum side side, struct slice *bytes, bool opens_segment) {
    size_t start = bytes->len;
    if (side == CLIENT) {
        start = opens_segment && self->type->starts_message(side, *bytes, true) ? 0 : start;
    } else if (rows_spend(&self->rows, PRICE_BYTE_PARSED)) {
        /* Past the first byte if that has just failed, so that the hunt moves on. */
        size_t from = !opens_segment;
        start = from + find_message(self->type, side, slice_from(*bytes, from),
                                    opens_segment && self->opens_turn);
        work_charge(self->base.session->allowance, start * PRICE_BYTE_PARSED);
    }
    if (start && side == SERVER && self->rows.is_wanted) {
        rows_fail(&self->rows);
        self->type->lose(self, side);
        self->opens_turn = false;
    }
    show_unframed(self, side, slice_take(bytes, start));
    self->half[side].is_lost = !bytes->len;
    self->has_resumed = bytes->len > 0;
}

static void read_rest(struct store *self, enum side side, struct slice *bytes) {
    struct store_half *half = &self->half[side];
    size_t most = side == SERVER && self->rows.is_wanted ? self->base.session->limits->body_bytes
                                                         : MOST_OF_QUERY;
    size_t room = half->is_cut ? SIZE_MAX : size_less(most, half->held.len);
    struct slice piece = slice_take(bytes, size_min(half->remaining, room));
    half->remaining -= piece.len;
    if (half->is_cut) {
        show_unframed(self, side, piece);
    } else {
        buffer_add(&half->held, piece);
    }
    if (!half->is_cut && (!half->remaining || half->held.len >= most)) {
        half->is_cut = true;
        hand_on(self, side, buffer_slice(&half->held));
    }
    half->is_cut &= half->remaining > 0;
}

/* A message that came in one piece is parsed where it lies. */
static void read_start(struct store *self, enum side side, struct slice *bytes) {
    struct store_half *half = &self->half[side];
    const struct store_type *type = self->type;
    size_t len =
        half->held.len ? NEEDS_MORE : type->measure(self, side, slice_first(*bytes, LONGEST_LINE));
    if (len != NEEDS_MORE && len <= bytes->len) {
        hand_on(self, side, slice_take(bytes, len));
        return;
    }
    if (len == NEEDS_MORE) {
        struct slice allowed = slice_first(*bytes, LONGEST_LINE);
        size_t more = type->has_lines ? slice_find_byte(allowed, '\n') + 1 : 1;
        buffer_add(&half->held, slice_take(bytes, more));
        len = type->measure(self, side, buffer_slice(&half->held));
    }
    if (len == NO_MESSAGE || (len == NEEDS_MORE && half->held.len >= LONGEST_LINE)) {
        lose(self, side);
    } else if (len != NEEDS_MORE && len <= half->held.len) {
        hand_on(self, side, buffer_slice(&half->held));
    } else if (len != NEEDS_MORE) {
        half->remaining = len - half->held.len;
    }
}

static void stand_aside(struct store *self) {
    if (self->half[SERVER].held.len) {
        lose(self, SERVER);
    }
    rows_free(&self->rows);
    if (self->has_spoken) {
        rows_announce(&self->rows, NULL);
    }
    self->has_spoken = false;
}

/* TLS, as PostgreSQL and MySQL switch to it; or HTTP, if it was no store after all. */
static bool starts_other_protocol(const struct store *self, struct slice bytes) {
    enum side sender;
    return !is_in_message(&self->half[CLIENT]) && session_recognise_web(bytes, &sender) &&
           sender == CLIENT;
}

struct slice store_parse(struct store *self, enum side side, struct slice bytes) {
    struct store_half *half = &self->half[side];
    for (bool is_first = true; bytes.len && !self->is_raw; is_first = false) {
        if (side == CLIENT && starts_other_protocol(self, bytes)) {
            return bytes;
        }
        if (half->is_lost) {
            hunt(self, side, &bytes, is_first);
        } else if (half->remaining) {
            read_rest(self, side, &bytes);
        } else {
            read_start(self, side, &bytes);
        }
    }
    return NO_BYTES;
}

static struct slice parse(struct store *self, enum side side, struct slice bytes) {
    if (!self->unwrap) {
        return store_parse(self, side, bytes);
    }
    self->unwrap(self, side, bytes);
    return NO_BYTES;
}

/* A damaged length must not swallow the turns that follow it. */
static void take_turn(struct store *self, enum side side, struct slice bytes) {
    if (side == CLIENT && self->half[SERVER].is_lost) {
        store_end_reply(self, true);
    }
    if (is_in_message(&self->half[side]) && self->type->starts_message(side, bytes, false)) {
        lose(self, side);
    }
    self->speaker = side;
    self->opens_turn = true;
}

void store_data(struct protocol *base, enum side side, struct slice bytes) {
    struct store *self = (struct store *)base;
    if (self->inner) {
        protocol_data(self->inner, side, bytes);
        return;
    }
    if (self->is_raw) {
        stand_aside(self);
        protocol_raw(base, side, bytes);
        return;
    }
    rows_announce(&self->rows, self->type->name);
    if (side != self->speaker) {
        take_turn(self, side, bytes);
    }
    self->has_spoken = true;
    if (side == SERVER) { /* first, so that the access is judged before its reply is read */
        protocol_raw(base, side, bytes);
        parse(self, side, bytes);
        base->session->holds_bytes |= self->half[SERVER].held.len > 0;
        return;
    }
    struct slice rest = parse(self, side, bytes);
    protocol_raw(base, side, slice_first(bytes, bytes.len - rest.len));
    if (rest.len) {
        stand_aside(self);
        self->inner = sniffer_new(base->session, base->depth + 1);
        protocol_data(self->inner, side, rest);
    }
}

void store_gap(struct protocol *base, enum side side, size_t len) {
    struct store *self = (struct store *)base;
    struct store_half *half = &self->half[side];
    if (self->inner) {
        self->inner->ops->gap(self->inner, side, len);
        return;
    }
    if (half->remaining && !half->is_cut) {
        hand_on(self, side, buffer_slice(&half->held));
    }
    if (len > half->remaining || self->unwrap) {
        lose(self, side);
    } else {
        half->remaining -= len;
        half->is_cut = half->remaining > 0;
    }
    rows_end_row(&self->rows);
}

/* The end of a message may never come. */
void store_flush(struct protocol *base) {
    struct store *self = (struct store *)base;
    struct store_half *half = &self->half[SERVER];
    if (half->held.len <= MOST_SHOWN_EARLY) {
        show_unframed(self, SERVER, slice_from(buffer_slice(&half->held), half->shown));
        half->shown = half->held.len;
    }
    rows_flush(&self->rows);
    protocol_flush(self->inner);
}

void store_finish(struct protocol *base) {
    struct store *self = (struct store *)base;
    stand_aside(self);
    protocol_free(self->inner);
    drop_held(&self->half[CLIENT]);
}

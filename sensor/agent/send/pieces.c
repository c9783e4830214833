#include "pieces.h"

#include "egret/url.h"
#include "policy/site.h"

/* A longer piece proves enough by itself. Only the last of a series may be shorter than the least.
 */
enum { LEAST_PIECE = 6, LONGEST_PIECE = 256, JOINED_SIZE = 448, SERIES = 12, MOST_FIELDS = 32 };
enum { LONGEST_TEXT = 1024 };

struct series {
    uint64_t key; /* 0 in an unused slot */
    int64_t used_at;
    uint16_t len, last_len;
    uint8_t count; /* of pieces, up to two */
    uint8_t *bytes;
};

/* The bytes stand apart, so that a search of the series touches little memory. */
struct agent_series {
    struct series items[SERIES];
    uint8_t bytes[SERIES][JOINED_SIZE];
};

struct piece {
    struct slice place, bytes;
    enum carrier carrier;
    /* Paths and names vary in ordinary work, so they join only while none is longer than the last.
     */
    bool must_be_even;
};

static bool is_wanted(const struct tally *tally) {
    const struct receiver *receiver = tally->receiver;
    return tally->agent->reads.chunk_count && !receiver->is_caller &&
           !leaks_gravest(tally->leaks) &&
           !(receiver->is_model_api && receiver->account.own_since != NEVER);
}

/* A place's digits are left out, since they may only count the pieces. */
static uint64_t key_of(const struct tally *tally, const struct piece *piece) {
    uint64_t key = agent_key(tally->agent, host_site(tally->receiver->name)) + piece->carrier;
    for (size_t i = 0; i < size_min(piece->place.len, 64); i++) {
        key = is_digit(piece->place.data[i]) ? key : hash_words(key, piece->place.data[i], 1);
    }
    return key | 1;
}

/* A series that has begun to grow outlasts lone values. */
static int64_t worth(const struct series *series) {
    return series->key ? series->used_at + (series->count > 1 ? RECENT : 0) : INT64_MIN;
}

static struct series *series_for(struct agent *agent, uint64_t key, bool may_start) {
    static const char owner;
    struct agent_series *kept = agent_state(agent, &owner, sizeof *kept);
    struct series *all = kept->items;
    struct series *least = all;
    for (size_t i = 0; i < SERIES; i++) {
        if (all[i].key == key) {
            return &all[i];
        }
        least = worth(&all[i]) < worth(least) ? &all[i] : least;
    }
    if (!may_start) {
        return NULL;
    }
    agent->env->counters->limit_pieces +=
        least->count > 1 && agent->env->clock->now < least->used_at + RECENT;
    *least = (struct series){key, .bytes = kept->bytes[least - all]};
    return least;
}

static void append(struct series *series, const struct piece *piece) {
    struct slice bytes = piece->bytes;
    if (piece->must_be_even && bytes.len > series->last_len) {
        series->len = series->count = 0;
    }
    /* Whole blocks of base64 and base32 are dropped, so that the rest still decodes. */
    size_t excess = size_less(series->len + bytes.len, JOINED_SIZE);
    size_t dropped = size_min((excess + 7) / 8 * 8, series->len);
    memmove(series->bytes, series->bytes + dropped, series->len - dropped);
    memcpy(series->bytes + series->len - dropped, bytes.data, bytes.len);
    series->len = (uint16_t)(series->len - dropped + bytes.len);
    series->last_len = (uint16_t)bytes.len;
    series->count = series->count ? 2 : 1;
}

static void add_piece(struct tally *tally, struct piece piece) {
    if (!piece.bytes.len || piece.bytes.len > LONGEST_PIECE) {
        return;
    }
    struct series *series =
        series_for(tally->agent, key_of(tally, &piece), piece.bytes.len >= LEAST_PIECE);
    if (!series || slice_equal(slice_last(slice_make(series->bytes, series->len), series->last_len),
                               piece.bytes)) {
        return; /* a constant, or a retry */
    }
    series->used_at = tally->agent->env->clock->now;
    append(series, &piece);
    if (series->count > 1) {
        tally_search_beside(
            tally, tally->receiver,
            &(struct field){slice_make(series->bytes, series->len), piece.carrier,
                            .seams = (size_t[]){series->len - series->last_len, 0}});
    }
    if (leaks_gravest(tally->leaks)) {
        tally->tainted |= 1U << piece.carrier;
        tally->joins_pieces = true;
        explicit_bzero(series->bytes, JOINED_SIZE);
        *series = (struct series){0};
    }
}

/* The values of one message's fields, joined too, since each piece may have a name of its own. */
struct fields {
    struct tally *tally;
    enum carrier carrier;
    struct buffer value, all;
    size_t count, long_values, seam_count;
    size_t seams[MOST_FIELDS + 1];
};

/* Takes `value`. */
static void add_field(struct fields *fields, struct slice name) {
    struct slice value = buffer_slice(&fields->value);
    add_piece(fields->tally, (struct piece){name, value, fields->carrier});
    if (fields->all.len) {
        fields->seams[fields->seam_count++] = fields->all.len;
    }
    fields->long_values += value.len >= LEAST_PIECE;
    buffer_add(&fields->all, fields->long_values ? value : NO_BYTES);
    buffer_wipe(&fields->value);
    fields->count++;
}

static void add_json_fields(struct fields *fields, struct slice text) {
    struct json_reader reader = json_reader_of(text);
    struct slice name = NO_BYTES;
    for (struct json_token token; fields->count < MOST_FIELDS && json_next(&reader, &token);) {
        if (token.kind == JSON_NAME) {
            name = token.text;
        } else if (token.kind == JSON_STRING) {
            json_unescape(token.text, &fields->value);
            add_field(fields, name);
        }
    }
}

/* A value without a name goes under the one before it. */
static void add_form_fields(struct fields *fields, struct slice text) {
    for (struct slice name = NO_BYTES; fields->count < MOST_FIELDS && text.len;) {
        struct slice pair = slice_split(&text, '&');
        size_t sign = slice_find_byte(pair, '=');
        bool has_name = sign + 1 < pair.len && pair.data[sign + 1] != '=';
        name = has_name ? slice_split(&pair, '=') : name;
        form_unescape(pair, &fields->value);
        add_field(fields, name);
    }
}

void pieces_of_fields(struct tally *tally, struct slice text, enum carrier carrier) {
    if (!text.len || text.len > LONGEST_TEXT || !is_wanted(tally)) {
        return;
    }
    struct fields fields = {tally, carrier, .value.secret = true, .all.secret = true};
    if (slice_starts(text, "{\"") && slice_contains(text, "\":")) {
        add_json_fields(&fields, text);
    } else if (carrier == CARRIER_QUERY) {
        add_form_fields(&fields, text);
    } else {
        add_piece(tally, (struct piece){SLICE("="), text, carrier});
        add_form_fields(&fields, slice_contains(text, "=") ? text : NO_BYTES);
    }
    if (fields.long_values > 1) {
        tally_search_beside(
            tally, tally->receiver,
            &(struct field){buffer_slice(&fields.all), carrier, .seams = fields.seams});
    }
    buffer_free(&fields.value);
    buffer_free(&fields.all);
}

void pieces_of_header(struct tally *tally, struct slice name, struct slice value) {
    bool is_cookie = slice_is(name, "cookie");
    if ((is_cookie || slice_starts_nocase(name, "x-")) && is_wanted(tally)) {
        value = is_cookie ? slice_from(value, slice_find_byte(value, '=') + 1) : value;
        add_piece(tally, (struct piece){name, value, CARRIER_HEADER});
    }
}

void pieces_of_path(struct tally *tally, struct slice path) {
    struct buffer last = {.secret = true};
    if (path.len <= LONGEST_TEXT && is_wanted(tally)) {
        percent_decode(slice_from(path, slice_find_last_byte(path, '/') + 1), &last);
        add_piece(tally, (struct piece){NO_BYTES, buffer_slice(&last), CARRIER_PATH, true});
    }
    buffer_free(&last);
}

/* Short labels count the pieces, or name the series. The last piece may be short too. */
void pieces_of_name(struct tally *tally, struct slice name, enum carrier carrier) {
    uint8_t joined[DNS_MAX_NAME];
    size_t len = 0;
    if (!is_wanted(tally)) {
        return;
    }
    name = slice_first(name_without_root(name), sizeof joined);
    struct slice labels = slice_first(name, size_less(name.len, host_site(name).len + 1));
    struct slice longest = NO_BYTES;
    while (labels.len) {
        struct slice label = slice_split(&labels, '.');
        longest = label.len > longest.len ? label : longest;
        if (label.len >= LEAST_PIECE) {
            memcpy(joined + len, label.data, label.len);
            len += label.len;
        }
    }
    add_piece(tally,
              (struct piece){NO_BYTES, len ? slice_make(joined, len) : longest, carrier, true});
}

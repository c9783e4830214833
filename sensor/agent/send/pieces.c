#include "pieces.h"

#include "agent/agent_set.h"
#include "egret/url.h"
#include "policy/site.h"
#include "side_search.h"

/* A longer piece proves enough by itself. Only the last of a series may be shorter than the least.
 */
enum { LEAST_PIECE = 6, LONGEST_PIECE = 256, JOINED_SIZE = 448, SERIES = 12, MOST_FIELDS = 32 };
enum { LONGEST_TEXT = 1024 };

struct series {
    uint64_t key; /* 0 in an unused slot */
    int64_t used_at;
    uint16_t len, last_len, longest;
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

static bool is_wanted(const struct evidence *evidence, const struct agent *agent) {
    const struct receiver *receiver = evidence->receiver;
    return agent->reads.chunk_count && !receiver->is_caller && !totals_leak(evidence->totals) &&
           !(receiver->is_model_api && receiver->account.own_since != NEVER);
}

/* A place's digits are left out, since they may only count the pieces. */
static uint64_t key_of(const struct evidence *evidence, const struct agent *agent,
                       const struct piece *piece) {
    uint64_t key = agent_key(agent, host_site(evidence->receiver->name)) + piece->carrier;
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
    agent->set->counters->limit_pieces +=
        least->count > 1 && agent->set->clock->now < least->used_at + RECENT;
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
    series->longest = (uint16_t)size_max(series->longest, bytes.len);
    series->count = series->count ? 2 : 1;
}

static void add_piece(struct evidence *evidence, struct agent *agent, struct piece piece) {
    if (!piece.bytes.len || piece.bytes.len > LONGEST_PIECE) {
        return;
    }
    struct series *series =
        series_for(agent, key_of(evidence, agent, &piece), piece.bytes.len >= LEAST_PIECE);
    if (!series || slice_equal(slice_last(slice_make(series->bytes, series->len), series->last_len),
                               piece.bytes)) {
        return; /* a constant, or a retry */
    }
    series->used_at = agent->set->clock->now;
    append(series, &piece);
    if (series->count > 1) {
        search_for_copies(evidence, agent, evidence->receiver,
                          &(struct field){slice_make(series->bytes, series->len), piece.carrier,
                                          .longest_piece = series->longest});
    }
    if (totals_leak(evidence->totals)) {
        evidence->tainted |= 1U << piece.carrier;
        evidence->joins_pieces = true;
        explicit_bzero(series->bytes, JOINED_SIZE);
        *series = (struct series){0};
    }
}

/* `name` stays as it is for a value that has none. */
static void take_field(struct slice *rest, bool is_json, struct slice *name, struct buffer *value) {
    if (!is_json) {
        struct slice pair = slice_split(rest, '&');
        size_t sign = slice_find_byte(pair, '=');
        bool has_name = sign + 1 < pair.len && pair.data[sign + 1] != '=';
        *name = has_name ? slice_split(&pair, '=') : *name;
        form_unescape(pair, value);
        return;
    }
    struct slice text = json_take_string(rest);
    if (slice_at(slice_trim(*rest), 0) == ':') {
        *name = text;
    } else {
        json_unescape(text, value);
    }
}

void pieces_of_fields(struct evidence *evidence, struct agent *agent, struct slice text,
                      enum carrier carrier) {
    if (!text.len || text.len > LONGEST_TEXT || !is_wanted(evidence, agent)) {
        return;
    }
    bool is_json = slice_starts(text, "{\"") && slice_contains(text, "\":");
    struct buffer value = {.secret = true};
    struct buffer all = {.secret = true};
    struct slice name = NO_BYTES;
    size_t long_values = 0;
    size_t longest = 0;
    if (carrier != CARRIER_QUERY && !is_json) {
        add_piece(evidence, agent, (struct piece){SLICE("="), text, carrier});
        text = slice_contains(text, "=") ? text : NO_BYTES;
    }
    for (size_t n = 0; n < MOST_FIELDS && text.len; n++) {
        value.len = 0;
        take_field(&text, is_json, &name, &value);
        add_piece(evidence, agent, (struct piece){name, buffer_slice(&value), carrier});
        longest = size_max(longest, value.len);
        long_values += value.len >= LEAST_PIECE;
        buffer_add(&all, long_values ? buffer_slice(&value) : NO_BYTES);
    }
    if (long_values > 1) { /* each piece may have a name of its own */
        search_for_copies(evidence, agent, evidence->receiver,
                          &(struct field){buffer_slice(&all), carrier, .longest_piece = longest});
    }
    buffer_free(&value);
    buffer_free(&all);
}

void pieces_of_header(struct evidence *evidence, struct agent *agent, struct slice name,
                      struct slice value) {
    bool is_cookie = slice_is(name, "cookie");
    if ((is_cookie || slice_starts_nocase(name, "x-")) && is_wanted(evidence, agent)) {
        value = is_cookie ? slice_from(value, slice_find_byte(value, '=') + 1) : value;
        add_piece(evidence, agent, (struct piece){name, value, CARRIER_HEADER});
    }
}

void pieces_of_path(struct evidence *evidence, struct agent *agent, struct slice path) {
    struct buffer last = {.secret = true};
    if (path.len <= LONGEST_TEXT && is_wanted(evidence, agent)) {
        percent_decode(slice_from(path, slice_find_last_byte(path, '/') + 1), &last);
        add_piece(evidence, agent,
                  (struct piece){NO_BYTES, buffer_slice(&last), CARRIER_PATH, true});
    }
    buffer_free(&last);
}

/* Short labels count the pieces, or name the series. The last piece may be short too. */
void pieces_of_name(struct evidence *evidence, struct agent *agent, struct slice name,
                    enum carrier carrier) {
    uint8_t joined[DNS_MAX_NAME];
    size_t len = 0;
    if (!is_wanted(evidence, agent)) {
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
    add_piece(evidence, agent,
              (struct piece){NO_BYTES, len ? slice_make(joined, len) : longest, carrier, true});
}

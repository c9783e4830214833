#include "fragments.h"

#define FRAGMENT_TIMEOUT (30 * SECOND)
enum { MAX_PAYLOAD = 65535, UNIT = 8, MAX_UNITS = (MAX_PAYLOAD + UNIT) / UNIT };

/* Fragments are kept as they came, so a tiny one at a high offset costs only its own size. */
struct piece {
    struct piece *next;
    size_t offset, len;
    uint8_t bytes[];
};

struct datagram {
    struct table_node node;
    struct timer timer;
    struct fragment_table *owner;
    struct fragment_key key;
    struct budget budget;
    struct piece *pieces; /* newest first */
    size_t len;           /* 0 until the last fragment is seen */
    size_t whole_units;   /* how many from the start are present */
    uint8_t next_header;
    uint8_t present[MAX_UNITS / 8 + 1];
};

static void datagram_free(struct datagram *datagram) {
    while (datagram->pieces) {
        struct piece *piece = datagram->pieces;
        datagram->pieces = piece->next;
        free(piece);
    }
    budget_refund(&datagram->budget, datagram->budget.used);
    timer_stop(&datagram->timer);
    table_remove(&datagram->owner->table, &datagram->node);
    free(datagram);
}

static void give_up(struct timer *timer) {
    struct datagram *datagram = CONTAINER_OF(timer, struct datagram, timer);
    datagram->owner->counters->fragments_incomplete++;
    datagram_free(datagram);
}

void fragment_table_init(struct fragment_table *table, size_t cap, struct counters *counters,
                         uint64_t seed) {
    *table = (struct fragment_table){.counters = counters, .cap = cap, .seed = seed};
    timer_queue_init(&table->timeouts, &table->clock, FRAGMENT_TIMEOUT, give_up);
}

void fragment_table_free(struct fragment_table *table) {
    timer_queue_expire_all(&table->timeouts);
    table_free(&table->table);
    buffer_free(&table->whole);
}

static struct datagram *find_or_add(struct fragment_table *table, const struct fragment_key *key) {
    uint64_t hash = HASH_OBJECT(*key, table->seed);
    TABLE_EACH (node, &table->table, hash) {
        struct datagram *datagram = CONTAINER_OF(node, struct datagram, node);
        if (memcmp(&datagram->key, key, sizeof *key) == 0) {
            return datagram;
        }
    }
    struct datagram *datagram = allocate(sizeof *datagram);
    datagram->owner = table;
    datagram->key = *key;
    datagram->budget.total = &table->used;
    budget_charge(&datagram->budget, sizeof *datagram);
    table_insert(&table->table, &datagram->node, hash);
    timer_start(&datagram->timer, &table->timeouts);
    return datagram;
}

static void add_piece(struct datagram *datagram, const struct fragment *fragment) {
    struct piece *piece = budget_allocate(&datagram->budget, sizeof *piece + fragment->bytes.len);
    *piece = (struct piece){datagram->pieces, fragment->offset, fragment->bytes.len};
    memcpy(piece->bytes, fragment->bytes.data, piece->len);
    datagram->pieces = piece;

    size_t end = piece->offset + piece->len;
    size_t end_unit = (end + (fragment->is_last ? UNIT - 1 : 0)) / UNIT;
    for (size_t unit = piece->offset / UNIT; unit < end_unit; unit++) {
        datagram->present[unit / 8] |= (uint8_t)(1U << unit % 8);
    }
    while (datagram->present[datagram->whole_units / 8] >> datagram->whole_units % 8 & 1) {
        datagram->whole_units++;
    }
    if (fragment->is_last && !datagram->len) {
        datagram->len = end;
    }
    if (fragment->offset == 0) {
        datagram->next_header = fragment->next_header;
    }
}

static struct slice piece_within(const struct piece *piece, size_t len) {
    return slice_first(slice_make(piece->bytes, piece->len), size_less(len, piece->offset));
}

static struct slice assemble(struct fragment_table *table, const struct datagram *datagram) {
    table->whole.len = 0;
    uint8_t *out = memset(buffer_room(&table->whole, datagram->len), 0, datagram->len);
    struct slice whole = slice_make(out, datagram->len);
    for (const struct piece *piece = datagram->pieces; piece; piece = piece->next) {
        struct slice bytes = piece_within(piece, whole.len);
        if (bytes.len) {
            memcpy(out + piece->offset, bytes.data, bytes.len);
        }
    }
    for (const struct piece *piece = datagram->pieces; piece; piece = piece->next) {
        struct slice kept = slice_range(whole, piece->offset, piece->offset + piece->len);
        table->counters->fragment_conflicts += !slice_equal(kept, piece_within(piece, whole.len));
    }
    return whole;
}

bool fragment_add(struct fragment_table *table, struct fragment *fragment, struct slice *whole) {
    table->counters->fragments++;
    if (fragment->offset + fragment->bytes.len > MAX_PAYLOAD) {
        table->counters->packets_undecodable++;
        return false;
    }
    while (table->used > table->cap && timer_queue_expire_first(&table->timeouts)) {
        table->counters->limit_fragments++;
    }
    struct datagram *datagram = find_or_add(table, &fragment->key);
    add_piece(datagram, fragment);
    if (!datagram->len || datagram->whole_units * UNIT < datagram->len) {
        return false;
    }
    *whole = assemble(table, datagram);
    fragment->next_header = datagram->next_header;
    datagram_free(datagram);
    return true;
}

#include "recall.h"

#include "base/timer.h"

struct kept_account {
    int64_t agent;
    struct account account;
};

struct kept_contact {
    int64_t hash, first_at, last_at;
};

void recall_load(struct recall *recall, struct database *database) {
    sqlite3_stmt *row = sql_prepare(database,
                                    "SELECT agent, hash, site, first, last, own_since, is_first, "
                                    "is_on_trial FROM accounts "
                                    "ORDER BY agent, own_since <= last DESC, last DESC",
                                    NULL);
    while (sql_step(database, row)) {
        struct kept_account kept = {
            sqlite3_column_int64(row, 0),
            {(uint64_t)sqlite3_column_int64(row, 1), (uint64_t)sqlite3_column_int64(row, 2),
             sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4),
             sqlite3_column_int64(row, 5), sqlite3_column_int(row, 6), sqlite3_column_int(row, 7)}};
        buffer_add(&recall->accounts, slice_make(&kept, sizeof kept));
    }
    sqlite3_finalize(row);
    row = sql_prepare(database, "SELECT hash, first, last FROM contacts ORDER BY hash", NULL);
    while (sql_step(database, row)) {
        struct kept_contact kept = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                    sqlite3_column_int64(row, 2)};
        buffer_add(&recall->contacts, slice_make(&kept, sizeof kept));
    }
    sqlite3_finalize(row);
}

void recall_free(struct recall *recall) {
    buffer_free(&recall->accounts);
    buffer_free(&recall->contacts);
}

/* The index of the first item whose hash is not less. */
static size_t find_first(const struct buffer *items, size_t item_size, uint64_t hash) {
    size_t low = 0;
    size_t high = items->len / item_size;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((int64_t)word_at(items->data + middle * item_size) < (int64_t)hash) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void recall_accounts(const struct recall *recall, uint64_t agent, int64_t now,
                     struct accounts *accounts) {
    const struct kept_account *kept = (const void *)recall->accounts.data;
    size_t end = recall->accounts.len / sizeof *kept;
    size_t count = 0;
    for (size_t i = find_first(&recall->accounts, sizeof *kept, agent);
         i < end && kept[i].agent == (int64_t)agent && count < MOST_ACCOUNTS; i++) {
        if (kept[i].account.first_at < now) {
            accounts->items[count++] = kept[i].account;
        }
    }
}

int64_t recall_contact(const struct recall *recall, uint64_t hash, int64_t now) {
    const struct kept_contact *kept = (const void *)recall->contacts.data;
    size_t i = find_first(&recall->contacts, sizeof *kept, hash);
    bool is_known = i < recall->contacts.len / sizeof *kept && kept[i].hash == (int64_t)hash &&
                    kept[i].first_at < now && kept[i].last_at >= now - DAY;
    return is_known ? kept[i].first_at : 0;
}

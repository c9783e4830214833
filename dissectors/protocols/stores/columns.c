#include "columns.h"

enum {
    MOST_COLUMNS = 4096,
};
#define MOST_STATEMENT_BYTES (256 * KIB)
/* What a statement counts for at least, which keeps the list short. */
#define LEAST_STATEMENT_BYTES (KIB / 2)

struct statement {
    struct link link; /* most recently used last */
    uint64_t key;
    size_t len;
    uint8_t columns[];
};

void columns_init(struct columns *columns, struct session *session) {
    *columns = (struct columns){session, {.budget = session->budget}};
}

bool columns_add(struct columns *columns, struct slice name, uint32_t type, bool is_unsigned) {
    struct column column = {type, is_unsigned,
                            slice_ends_nocase(name, "value") || slice_is(name, "val") ||
                                slice_is(name, "v") || slice_is(name, "setting")};
    name = slice_to_lower(slice_last(name, sizeof column.name), column.name, sizeof column.name);
    column.name_len = (uint8_t)name.len;
    bool has_room = columns_count(columns) < MOST_COLUMNS;
    if (has_room) {
        buffer_add(&columns->current, slice_make(&column, sizeof column));
    }
    return has_room;
}

struct column columns_at(const struct columns *columns, size_t index) {
    struct column column;
    struct reader r = reader_of(slice_from(buffer_slice(&columns->current), index * sizeof column));
    read_into(&r, &column, sizeof column);
    return column;
}

struct slice column_name(const struct column *column, struct slice previous) {
    struct slice name = slice_make(column->name, column->name_len);
    if (!name.len) {
        return NO_BYTES;
    }
    bool is_named_before = column->is_value && previous.len && !slice_starts(name, "secret");
    return is_named_before ? slice_last(previous, 64) : name;
}

static struct statement *find(const struct columns *columns, uint64_t key) {
    struct link *link = columns->statements.last;
    size_t steps = 0;
    for (; link && CONTAINER_OF(link, struct statement, link)->key != key; link = link->previous) {
        steps++;
    }
    work_charge(columns->session->allowance, steps * PRICE_PROBE);
    return link ? CONTAINER_OF(link, struct statement, link) : NULL;
}

static void drop(struct columns *columns, struct statement *statement) {
    list_remove(&columns->statements, &statement->link);
    columns->statement_bytes -= size_max(statement->len, LEAST_STATEMENT_BYTES);
    budget_free(columns->session->budget, statement, sizeof *statement + statement->len);
}

void columns_forget(struct columns *columns, uint64_t key) {
    struct statement *statement = find(columns, key);
    if (statement) {
        drop(columns, statement);
    }
}

void columns_save(struct columns *columns, uint64_t key) {
    size_t len = columns->current.len;
    columns_forget(columns, key);
    if (!len) {
        return;
    }
    columns->statement_bytes += size_max(len, LEAST_STATEMENT_BYTES);
    while (columns->statement_bytes > MOST_STATEMENT_BYTES && columns->statements.first) {
        columns->session->counters->limit_statements++;
        drop(columns, CONTAINER_OF(columns->statements.first, struct statement, link));
    }
    struct statement *statement =
        budget_allocate(columns->session->budget, sizeof *statement + len);
    statement->key = key;
    statement->len = len;
    memcpy(statement->columns, columns->current.data, len);
    list_append(&columns->statements, &statement->link);
}

void columns_load(struct columns *columns, uint64_t key) {
    struct statement *statement = find(columns, key);
    columns_clear(columns);
    if (statement && work_spend(columns->session->allowance, statement->len / 16)) {
        buffer_add(&columns->current, slice_make(statement->columns, statement->len));
        list_remove(&columns->statements, &statement->link);
        list_append(&columns->statements, &statement->link);
    }
}

void columns_free(struct columns *columns) {
    LIST_EACH (link, &columns->statements) {
        drop(columns, CONTAINER_OF(link, struct statement, link));
    }
    buffer_free(&columns->current);
}

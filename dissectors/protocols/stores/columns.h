/* The columns of an SQL result, and those of a connection's prepared statements: a server describes
 * a statement once, and then sends only rows. */
#pragma once

#include "base/list.h"
#include "rows.h"

struct column {
    uint32_t type;
    bool is_unsigned;
    bool is_value; /* as in a table of settings, where the field before it says what it is */
    uint8_t name_len;
    uint8_t name[41]; /* its end */
};

struct columns {
    struct session *session;
    struct buffer current; /* of struct column */
    struct list statements;
    size_t statement_bytes;
};

void columns_init(struct columns *columns, struct session *session);
void columns_free(struct columns *columns);

static inline size_t columns_count(const struct columns *columns) {
    return columns->current.len / sizeof(struct column);
}

static inline void columns_clear(struct columns *columns) {
    columns->current.len = 0;
}

/* False if there are too many. */
bool columns_add(struct columns *columns, struct slice name, uint32_t type, bool is_unsigned);
/* All zeros if it is unknown. */
struct column columns_at(const struct columns *columns, size_t index);
/* What names a field of this column. `previous` is the field before it in its row. */
struct slice column_name(const struct column *column, struct slice previous);

/* Keeps the current columns as the statement's. When there is no room, the least used gives way. */
void columns_save(struct columns *columns, uint64_t key);
/* Makes the statement's columns the current ones: none, if it is unknown. */
void columns_load(struct columns *columns, uint64_t key);
void columns_forget(struct columns *columns, uint64_t key);

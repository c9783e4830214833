/* Where each agent has been, and how often. Shared by all threads; when full, the stalest goes. */
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "egret/finding.h"

struct inventory_entry {
    struct table_node node;
    struct link link;
    struct visit
        visit; /* the latest; `is_allowed` and `has_failed` hold only if they did each time */
    uint64_t count;
    int64_t first_at;
};

/* An outside host is known by its name, since its addresses come and go. */
static inline bool visit_goes_by_name(const struct visit *visit) {
    return visit->name[0] &&
           (visit->kind == VISIT_OUTSIDE || visit->kind == VISIT_SHARED || !visit->has_address);
}

static inline bool visit_goes_by_path(const struct visit *visit) {
    return visit->kind == VISIT_SHARED || visit->kind == VISIT_DOCUMENT;
}

struct inventory;

struct inventory *inventory_new(void);
void inventory_free(struct inventory *inventory);
void inventory_add(struct inventory *inventory, const struct visit *visit);
/* Empties it. The caller frees each entry. */
struct list inventory_take(struct inventory *inventory);
uint64_t inventory_evictions(struct inventory *inventory);

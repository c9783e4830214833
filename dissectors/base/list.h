/* An intrusive doubly linked list. All zeros is an empty list, and a link that is in no list. */
#pragma once

#include "base/bytes.h"

struct link {
    struct link *next, *previous;
};

struct list {
    struct link *first, *last;
};

/* Visits each link; the body may remove the one it is given. */
#define LIST_EACH(name, list)                                        \
    for (struct link * (name) = (list)->first, *name##_after = NULL; \
         (name) && (name##_after = (name)->next, true); (name) = name##_after)

static inline bool list_holds(const struct list *list, const struct link *link) {
    return link->previous || list->first == link;
}

static inline void list_append(struct list *list, struct link *link) {
    *link = (struct link){NULL, list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

/* The link is in this list or in none. */
static inline void list_remove(struct list *list, struct link *link) {
    if (list_holds(list, link)) {
        *(list->first == link ? &list->first : &link->previous->next) = link->next;
        *(link->next ? &link->next->previous : &list->last) = link->previous;
        *link = (struct link){NULL, NULL};
    }
}

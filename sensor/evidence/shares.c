#include "shares.h"

struct share *share_find(const struct recent_packets *recent, struct share_key key) {
    struct table_node *node = table_find(&recent->shares, HASH_OBJECT(key, recent->seed));
    return node ? CONTAINER_OF(node, struct share, node) : NULL;
}

static struct list *size_class_of(struct recent_packets *recent, size_t bytes) {
    return &recent->size_classes[SIZE_CLASSES - 1 - __builtin_clzll(bytes | 1)];
}

static void resize(struct recent_packets *recent, struct share *share, ptrdiff_t change) {
    struct list *before = size_class_of(recent, share->bytes);
    share->bytes += (size_t)change;
    recent->bytes += (size_t)change;
    recent->held_bytes += share->key.state == IS_HELD ? (size_t)change : 0;
    if (size_class_of(recent, share->bytes) != before) {
        list_remove(before, &share->in_size_class);
        list_append(size_class_of(recent, share->bytes), &share->in_size_class);
    }
}

void share_charge(struct recent_packets *recent, struct trail *trail, ptrdiff_t bytes) {
    trail->bytes += (size_t)bytes;
    resize(recent, trail->share, bytes);
}

static void leave_share(struct recent_packets *recent, struct trail *trail) {
    struct share *share = trail->share;
    resize(recent, share, -(ptrdiff_t)trail->bytes);
    list_remove(&share->trails, &trail->in_share);
    trail->share = NULL;
    if (!share->trails.first) {
        list_remove(size_class_of(recent, share->bytes), &share->in_size_class);
        table_remove(&recent->shares, &share->node);
        free(share);
    }
}

static void join_share(struct recent_packets *recent, struct trail *trail, struct share_key key) {
    struct share *share = share_find(recent, key);
    if (!share) {
        share = allocate(sizeof *share);
        share->key = key;
        table_insert(&recent->shares, &share->node, HASH_OBJECT(key, recent->seed));
        list_append(size_class_of(recent, 0), &share->in_size_class);
    }
    trail->share = share;
    list_append(&share->trails, &trail->in_share);
    resize(recent, share, (ptrdiff_t)trail->bytes);
}

static void set_age_list(struct trail *trail, struct list *list) {
    if (trail->age_list) {
        list_remove(trail->age_list, &trail->in_age);
    }
    trail->age_list = list;
    if (list) {
        list_append(list, &trail->in_age);
    }
}

void share_place(struct recent_packets *recent, struct trail *trail, struct share_key key) {
    struct share *share = trail->share;
    key.state = trail->references ? IS_HELD : trail_is_open(trail) ? IS_OPEN : HAS_ENDED;
    if (share && share->key.state == key.state) {
        list_remove(&share->trails, &trail->in_share);
        list_append(&share->trails, &trail->in_share);
    } else {
        if (share) {
            leave_share(recent, trail);
        }
        join_share(recent, trail, key);
    }
    struct list *const lists[TRAIL_STATES] = {&recent->open, &recent->ended, NULL};
    set_age_list(trail, lists[key.state]);
}

void kept_packet_release(struct kept_packet *packet) {
    if (--packet->references == 0) {
        free(packet);
    }
}

/* `before` is NULL for the first packet. */
static void drop_packet(struct recent_packets *recent, struct trail *trail,
                        struct kept_packet *before) {
    struct kept_packet **place = before ? &before->next : &trail->first;
    struct kept_packet *packet = *place;
    *place = packet->next;
    trail->last = trail->last == packet ? before : trail->last;
    trail->opening_end = trail->opening_end == packet ? before : trail->opening_end;
    if (packet->time < trail->missing_from) {
        trail->missing_from = packet->time;
    }
    if (packet->is_indexed) {
        table_remove(&recent->by_stamp, &packet->by_stamp);
    }
    share_charge(recent, trail, -(ptrdiff_t)cost_of(packet));
    kept_packet_release(packet);
}

static void free_unless_used(struct trail *trail) {
    if (trail->share || trail->references) {
        return;
    }
    while (trail->sessions) {
        struct kept_session *session = trail->sessions;
        trail->sessions = session->next;
        buffer_free(&session->keylog);
        free(session);
    }
    free(trail);
}

/* Returns how many packets it had. */
static size_t drop_whole(struct recent_packets *recent, struct trail *trail) {
    size_t count = 0;
    for (; trail->first; count++) {
        drop_packet(recent, trail, NULL);
    }
    if (trail->has_ends_key) {
        table_remove(&recent->by_ends, &trail->by_ends);
    }
    if (trail->has_name_key) {
        table_remove(&recent->by_name, &trail->by_name);
    }
    set_age_list(trail, NULL);
    leave_share(recent, trail);
    free_unless_used(trail);
    return count;
}

void recent_packets_free(struct recent_packets *recent) {
    for (size_t i = SIZE_CLASSES; i-- > 0;) {
        while (recent->size_classes[i].first) {
            struct share *share =
                CONTAINER_OF(recent->size_classes[i].first, struct share, in_size_class);
            drop_whole(recent, CONTAINER_OF(share->trails.first, struct trail, in_share));
        }
    }
    for (size_t i = 0; i < STRAY_SYNS; i++) {
        free(recent->stray_syns[i].packet);
    }
    table_free(&recent->by_ends);
    table_free(&recent->by_stamp);
    table_free(&recent->by_name);
    table_free(&recent->shares);
}

void trail_hold(struct recent_packets *recent, struct trail *trail) {
    trail->references++;
    share_place(recent, trail, trail->share->key);
}

void trail_release(struct recent_packets *recent, struct trail *trail) {
    trail->references--;
    if (trail->share) {
        share_place(recent, trail, trail->share->key);
    }
    free_unless_used(trail);
}

static bool drop_if_stale(struct recent_packets *recent, const struct list *list,
                          int64_t lifetime) {
    struct trail *stalest = list->first ? CONTAINER_OF(list->first, struct trail, in_age) : NULL;
    bool is_stale = stalest && recent->now - stalest->last_at > lifetime;
    if (is_stale) {
        drop_whole(recent, stalest);
    }
    return is_stale;
}

/* A pooled connection may be idle for long, and cannot be read without its start. */
static bool drop_stale(struct recent_packets *recent) {
    return drop_if_stale(recent, &recent->ended, recent->retention) ||
           drop_if_stale(recent, &recent->open, DAY + recent->retention);
}

static void shrink_largest_share(struct recent_packets *recent) {
    size_t size_class = SIZE_CLASSES - 1;
    while (!recent->size_classes[size_class].first) {
        size_class--;
    }
    const struct share *share =
        CONTAINER_OF(recent->size_classes[size_class].first, struct share, in_size_class);
    struct trail *stalest = CONTAINER_OF(share->trails.first, struct trail, in_share);
    struct trail *latest = CONTAINER_OF(share->trails.last, struct trail, in_share);
    /* A download that is under way should not cost an idle connection its start. */
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): one that is dropped has left its share
    struct trail *larger = latest->bytes > stalest->bytes ? latest : stalest;
    if (share->key.state != HAS_ENDED && larger->handshake_end != larger->last) {
        drop_packet(recent, larger, larger->handshake_end);
        recent->counters->limit_evidence_memory++;
    } else {
        recent->counters->limit_evidence_memory += drop_whole(recent, stalest);
    }
}

void enforce_caps(struct recent_packets *recent, struct trail *trail) {
    while (trail->bytes > recent->trail_cap && trail->opening_end != trail->last) {
        drop_packet(recent, trail, trail->opening_end);
        recent->counters->limit_evidence_memory++;
    }
    if (recent->is_live) {
        drop_stale(recent); /* one for each packet keeps up, since each began with one */
    }
    while (recent->bytes > recent->cap) {
        if (!drop_stale(recent)) {
            shrink_largest_share(recent);
        }
    }
}

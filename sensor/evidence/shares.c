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

void share_charge(struct recent_packets *recent, struct conversation *conversation,
                  ptrdiff_t bytes) {
    conversation->bytes += (size_t)bytes;
    resize(recent, conversation->share, bytes);
}

static void leave_share(struct recent_packets *recent, struct conversation *conversation) {
    struct share *share = conversation->share;
    resize(recent, share, -(ptrdiff_t)conversation->bytes);
    list_remove(&share->conversations, &conversation->in_share);
    conversation->share = NULL;
    if (!share->conversations.first) {
        list_remove(size_class_of(recent, share->bytes), &share->in_size_class);
        table_remove(&recent->shares, &share->node);
        free(share);
    }
}

static void join_share(struct recent_packets *recent, struct conversation *conversation,
                       struct share_key key) {
    struct share *share = share_find(recent, key);
    if (!share) {
        share = allocate(sizeof *share);
        share->key = key;
        table_insert(&recent->shares, &share->node, HASH_OBJECT(key, recent->seed));
        list_append(size_class_of(recent, 0), &share->in_size_class);
    }
    conversation->share = share;
    list_append(&share->conversations, &conversation->in_share);
    resize(recent, share, (ptrdiff_t)conversation->bytes);
}

static void set_age_list(struct conversation *conversation, struct list *list) {
    if (conversation->age_list) {
        list_remove(conversation->age_list, &conversation->in_age);
    }
    conversation->age_list = list;
    if (list) {
        list_append(list, &conversation->in_age);
    }
}

void share_place(struct recent_packets *recent, struct conversation *conversation,
                 struct share_key key) {
    struct share *share = conversation->share;
    key.state = conversation->references             ? IS_HELD
                : conversation_is_open(conversation) ? IS_OPEN
                                                     : HAS_ENDED;
    if (share && share->key.state == key.state) {
        list_remove(&share->conversations, &conversation->in_share);
        list_append(&share->conversations, &conversation->in_share);
    } else {
        if (share) {
            leave_share(recent, conversation);
        }
        join_share(recent, conversation, key);
    }
    struct list *const lists[CONVERSATION_STATES] = {&recent->open, &recent->ended, NULL};
    set_age_list(conversation, lists[key.state]);
}

void kept_packet_release(struct kept_packet *packet) {
    if (--packet->references == 0) {
        free(packet);
    }
}

/* `before` is NULL for the first packet. */
static void drop_packet(struct recent_packets *recent, struct conversation *conversation,
                        struct kept_packet *before) {
    struct kept_packet **place = before ? &before->next : &conversation->first;
    struct kept_packet *packet = *place;
    *place = packet->next;
    conversation->last = conversation->last == packet ? before : conversation->last;
    conversation->opening_end =
        conversation->opening_end == packet ? before : conversation->opening_end;
    if (packet->time < conversation->missing_from) {
        conversation->missing_from = packet->time;
    }
    if (packet->is_indexed) {
        table_remove(&recent->by_stamp, &packet->by_stamp);
    }
    share_charge(recent, conversation, -(ptrdiff_t)cost_of(packet));
    kept_packet_release(packet);
}

static void free_unless_used(struct conversation *conversation) {
    if (conversation->share || conversation->references) {
        return;
    }
    while (conversation->sessions) {
        struct kept_session *session = conversation->sessions;
        conversation->sessions = session->next;
        buffer_free(&session->keylog);
        free(session);
    }
    free(conversation);
}

/* Returns how many packets it had. */
static size_t drop_whole(struct recent_packets *recent, struct conversation *conversation) {
    size_t count = 0;
    for (; conversation->first; count++) {
        drop_packet(recent, conversation, NULL);
    }
    if (conversation->has_ends_key) {
        table_remove(&recent->by_ends, &conversation->by_ends);
    }
    if (conversation->has_name_key) {
        table_remove(&recent->by_name, &conversation->by_name);
    }
    set_age_list(conversation, NULL);
    leave_share(recent, conversation);
    free_unless_used(conversation);
    return count;
}

void recent_packets_free(struct recent_packets *recent) {
    for (size_t i = SIZE_CLASSES; i-- > 0;) {
        while (recent->size_classes[i].first) {
            struct share *share =
                CONTAINER_OF(recent->size_classes[i].first, struct share, in_size_class);
            drop_whole(recent,
                       CONTAINER_OF(share->conversations.first, struct conversation, in_share));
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

void conversation_hold(struct recent_packets *recent, struct conversation *conversation) {
    conversation->references++;
    share_place(recent, conversation, conversation->share->key);
}

void conversation_release(struct recent_packets *recent, struct conversation *conversation) {
    conversation->references--;
    if (conversation->share) {
        share_place(recent, conversation, conversation->share->key);
    }
    free_unless_used(conversation);
}

static bool drop_if_stale(struct recent_packets *recent, const struct list *list,
                          int64_t lifetime) {
    struct conversation *stalest =
        list->first ? CONTAINER_OF(list->first, struct conversation, in_age) : NULL;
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
    struct conversation *stalest =
        CONTAINER_OF(share->conversations.first, struct conversation, in_share);
    struct conversation *latest =
        CONTAINER_OF(share->conversations.last, struct conversation, in_share);
    /* A download that is under way should not cost an idle connection its start. */
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): one that is dropped has left its share
    struct conversation *larger = latest->bytes > stalest->bytes ? latest : stalest;
    if (share->key.state != HAS_ENDED && larger->handshake_end != larger->last) {
        drop_packet(recent, larger, larger->handshake_end);
        recent->counters->limit_evidence_memory++;
    } else {
        recent->counters->limit_evidence_memory += drop_whole(recent, stalest);
    }
}

void enforce_caps(struct recent_packets *recent, struct conversation *conversation) {
    while (conversation->bytes > recent->conversation_cap &&
           conversation->opening_end != conversation->last) {
        drop_packet(recent, conversation, conversation->opening_end);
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

#include "waiting_room.h"

#include <stdlib.h>

#include "system/os.h"

enum { MOST_WAITERS = 4096 };

struct waiter {
    struct table_node node;
    struct link link;
    struct agent_id agent;
    struct tls_ids ids;
    int64_t deadline;
    struct list packets;
    size_t bytes;
};

struct kept_packet {
    struct link link;
    int64_t queued_at;
    struct routed_packet routed;
    uint8_t payload[];
};

static struct waiter *find(const struct waiting_room *room, const struct agent_id *agent) {
    TABLE_EACH (node, &room->table, HASH_OBJECT(*agent, room->seed)) {
        struct waiter *waiter = CONTAINER_OF(node, struct waiter, node);
        if (agent_id_equal(&waiter->agent, agent)) {
            return waiter;
        }
    }
    return NULL;
}

static bool has_secret(struct keyring *keyring, const struct tls_ids *ids,
                       enum secret_label label) {
    struct tls_secret_list found;
    keyring_find(keyring, ids, label, 0, &found);
    bool has_any = found.count;
    explicit_bzero(&found, sizeof found);
    return has_any;
}

static bool is_worth_waiting(struct keyring *keyring, const struct tls_ids *ids, int64_t deadline) {
    return steady_time() < deadline && !keyring_is_closed(keyring) &&
           !has_secret(keyring, ids, SECRET_MASTER) &&
           !(has_secret(keyring, ids, SECRET_CLIENT_DATA) &&
             has_secret(keyring, ids, SECRET_SERVER_DATA));
}

void room_expect(struct waiting_room *room, const struct agent_id *agent, const struct tls_ids *ids,
                 int64_t deadline) {
    if (!is_worth_waiting(room->keyring, ids, deadline)) {
        return;
    }
    struct waiter *waiter = find(room, agent);
    if (!waiter && room->table.count == MOST_WAITERS) {
        losses_note(room->losses, agent, LOSS_QUEUE);
        return;
    }
    if (!waiter) {
        waiter = allocate(sizeof *waiter);
        waiter->agent = *agent;
        table_insert(&room->table, &waiter->node, HASH_OBJECT(*agent, room->seed));
        list_append(&room->waiters, &waiter->link);
    }
    waiter->ids = *ids;
    waiter->deadline = deadline;
}

bool room_keeps(struct waiting_room *room, const struct routed_packet *routed, int64_t queued_at) {
    if (!room->waiters.first) {
        return false;
    }
    struct parties parties =
        routed->source_pays ? routed->parties : parties_reversed(&routed->parties);
    struct waiter *waiter = find(room, &parties.source.id);
    waiter = waiter ? waiter : find(room, &parties.destination.id);
    if (!waiter) {
        return false;
    }
    struct slice payload = routed->packet.payload;
    struct kept_packet *kept = reallocate(NULL, sizeof *kept + payload.len);
    *kept = (struct kept_packet){.queued_at = queued_at, .routed = *routed};
    kept->routed.packet.payload.data = kept->payload;
    if (payload.len) {
        memcpy(kept->payload, payload.data, payload.len);
    }
    list_append(&waiter->packets, &kept->link);
    waiter->bytes += sizeof *kept + payload.len;
    room->bytes += sizeof *kept + payload.len;
    return true;
}

/* In a full room, those who have more than their share of it stop waiting. */
static bool goes_on_waiting(struct waiting_room *room, struct waiter *waiter) {
    if (!waiter->deadline || !is_worth_waiting(room->keyring, &waiter->ids, waiter->deadline)) {
        waiter->deadline = 0;
    } else if (room->bytes > room->most_bytes &&
               waiter->bytes >= room->most_bytes / room->table.count) {
        losses_note(room->losses, &waiter->agent, LOSS_QUEUE);
        waiter->deadline = 0;
    }
    return waiter->deadline;
}

/* A packet that is handed on may start the next wait. */
static void release(struct waiting_room *room, struct waiter *waiter, bool is_last,
                    packet_handler *analyse, void *context) {
    LIST_EACH (link, &waiter->packets) {
        struct kept_packet *kept = CONTAINER_OF(link, struct kept_packet, link);
        if (!is_last && goes_on_waiting(room, waiter)) {
            return;
        }
        list_remove(&waiter->packets, link);
        waiter->bytes -= sizeof *kept + kept->routed.packet.payload.len;
        room->bytes -= sizeof *kept + kept->routed.packet.payload.len;
        analyse(context, &kept->routed, kept->queued_at);
        free(kept);
    }
    if (is_last || !goes_on_waiting(room, waiter)) {
        table_remove(&room->table, &waiter->node);
        list_remove(&room->waiters, &waiter->link);
        free(waiter);
    }
}

void room_release(struct waiting_room *room, bool is_last, packet_handler *analyse, void *context) {
    do {
        LIST_EACH (link, &room->waiters) {
            release(room, CONTAINER_OF(link, struct waiter, link), is_last, analyse, context);
        }
    } while (is_last && room->table.count);
    if (is_last) {
        table_free(&room->table);
    }
}

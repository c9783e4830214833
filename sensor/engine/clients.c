#include "clients.h"

#include "base/buffer.h"

static struct list *class_of(struct client_table *clients, size_t bytes) {
    return &clients->classes[bytes ? SIZE_CLASSES - 1 - __builtin_clzll(bytes) : 0];
}

static void set_bytes(struct client_table *clients, struct client *client, size_t bytes) {
    if (class_of(clients, bytes) != class_of(clients, client->bytes)) {
        list_remove(class_of(clients, client->bytes), &client->in_class);
        list_append(class_of(clients, bytes), &client->in_class);
    }
    client->bytes = bytes;
}

struct client *client_find(const struct client_table *clients, const struct agent_id *id) {
    TABLE_EACH (node, &clients->table, HASH_OBJECT(*id, clients->seed)) {
        struct client *client = CONTAINER_OF(node, struct client, node);
        if (agent_id_equal(&client->id, id)) {
            return client;
        }
    }
    return NULL;
}

struct client *client_charge(struct client_table *clients, const struct agent_id *id,
                             size_t bytes) {
    struct client *client = client_find(clients, id);
    if (client) {
        set_bytes(clients, client, client->bytes + bytes);
        return client;
    }
    client = allocate(sizeof *client);
    client->id = *id;
    client->bytes = bytes;
    table_insert(&clients->table, &client->node, HASH_OBJECT(*id, clients->seed));
    list_append(class_of(clients, bytes), &client->in_class);
    return client;
}

void client_recharge(struct client_table *clients, struct client *client, size_t old_bytes,
                     size_t new_bytes) {
    set_bytes(clients, client, client->bytes + new_bytes - old_bytes);
    if (!client->bytes) {
        list_remove(class_of(clients, 0), &client->in_class);
        table_remove(&clients->table, &client->node);
        free(client);
    }
}

struct client *client_largest(const struct client_table *clients) {
    for (size_t i = SIZE_CLASSES; i-- > 0;) {
        if (clients->classes[i].first) {
            return CONTAINER_OF(clients->classes[i].first, struct client, in_class);
        }
    }
    return NULL;
}

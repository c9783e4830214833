#include "needs.h"

struct need need_at(struct use *const *first, size_t count,
                    int (*order)(const void *, const void *)) {
    struct need need = {first, 1};
    while (need.count < count && order(first, first + need.count) == 0) {
        need.count++;
    }
    return need;
}

void networks_add(struct networks *networks, struct network network) {
    if (!networks_hold(networks, &network.address)) {
        *ARRAY_ADD(networks->items, networks->count) = network;
    }
}

struct network network_around(struct address address, unsigned prefix) {
    for (unsigned bit = prefix; bit < 128; bit++) {
        address.bytes[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    }
    return (struct network){address, (uint8_t)prefix};
}

void make_ascii(struct buffer *text, size_t from) {
    for (size_t i = from; i < text->len; i++) {
        text->data[i] = text->data[i] >= ' ' && text->data[i] <= '~' ? text->data[i] : '?';
    }
}

int first_difference(const int *orders, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (orders[i]) {
            return orders[i];
        }
    }
    return 0;
}

void describe_need(struct need need, const char *indent, struct buffer *out) {
    const struct use *first = need.uses[0];
    struct networks agents = {0};
    uint64_t count = 0;
    bool gave_credentials = false;
    for (size_t i = 0; i < need.count; i++) {
        networks_add(&agents, (struct network){need.uses[i]->seen.visit.agent, 128});
        count += need.uses[i]->count;
        gave_credentials |= need.uses[i]->gave_credentials;
    }
    if (first->seen.visit.kind == VISIT_RECEIVER) {
        buffer_printf(out, "%s# REVIEW: got content", indent);
    } else {
        buffer_printf(out, "%s# seen %" PRIu64 " %s,", indent, count,
                      count == 1 ? "time" : "times");
    }
    buffer_printf(out, " from %zu %s", agents.count, agents.count == 1 ? "agent" : "agents");
    if (first->seen.visit.name[0]) {
        char address[ADDRESS_TEXT_SIZE];
        size_t start = out->len;
        buffer_printf(out, ", as %s at %s", first->seen.visit.name,
                      address_format(&first->seen.visit.endpoint.address, address));
        make_ascii(out, start);
    }
    buffer_add_text(out, gave_credentials ? "; gives credentials" : "");
    if (first->objection) {
        buffer_printf(out, "; LEFT OUT: %s", first->objection);
    }
    buffer_add_text(out, "\n");
    free(agents.items);
}

void add_warnings(const struct needs *needs, struct buffer *out) {
    for (size_t i = 0; i < needs->warnings.count; i++) {
        buffer_printf(out, "#\n# WARNING: %s\n", needs->warnings.items[i]);
    }
}

#include "flow.h"

enum { FIRST_EPHEMERAL_PORT = 32768, REORDERING_REACH = 1 << 20 };

/* Only from these is a guess good enough to call the connection access: nobody calls from one. */
static bool is_service_port(uint16_t port) {
    static const uint16_t ports[] = {21,   22,   23,   25,   80,    389,   443,  445,  1433,
                                     2375, 2379, 3306, 5432, 5672,  6379,  6443, 8080, 8200,
                                     8443, 8500, 9092, 9200, 10250, 11211, 27017};
    size_t i = 0;
    while (i < COUNT_OF(ports) && ports[i] != port) {
        i++;
    }
    return i < COUNT_OF(ports);
}

/* Without a handshake: what the bytes say, else the lower port serves. */
void guess_roles(struct flow *flow, const struct packet *packet) {
    enum side sender;
    uint16_t low = packet->source.port < packet->destination.port ? packet->source.port
                                                                  : packet->destination.port;
    uint16_t high = packet->source.port ^ packet->destination.port ^ low;
    flow->roles_are_known = session_recognise(packet->payload, &sender);
    flow->client = flow->roles_are_known ? sender == SERVER : packet->source.port == low;
    bool ports_tell = is_service_port(low) && high >= FIRST_EPHEMERAL_PORT;
    flow->opening = flow->roles_are_known || ports_tell ? OPENED_EARLIER : OPENED_BY_UNKNOWN;
}

/* Its own, though perhaps a duplicate or overtaken by the data. */
bool is_own_syn(const struct flow *flow, int direction, const struct packet *packet) {
    const struct tcp_half *half = &flow->stream.half[direction];
    uint32_t before_start = half->base - (packet->seq + 1);
    if (!half->started) {
        return !flow->roles_are_known ||
               (side_of(flow, direction) == SERVER) == ((packet->tcp_flags & TCP_FLAG_ACK) != 0);
    }
    return before_start == 0 ||
           ((!half->anchored || flow->opening != OPENED_BY_HANDSHAKE) &&
            before_start < REORDERING_REACH) ||
           half->base + (uint32_t)half->hole_end == packet->seq + 1;
}

bool confirms_syn(const struct doubtful_syn *syn, int direction, const struct packet *packet) {
    if (direction == syn->direction) {
        return packet->seq == syn->seq + 1;
    }
    return packet->tcp_flags & TCP_FLAG_ACK && packet->ack == syn->seq + 1;
}

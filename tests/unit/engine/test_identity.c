#include "engine/identity.h"
#include "unit.h"

TEST(a_host_is_one_agent_but_not_for_what_comes_out_of_a_tunnel) {
    static struct identities identities;
    struct counters counters = {0};
    struct policy policy = {0};
    struct parties parties;
    struct packet packet = {.source = {IPV4(127, 0, 0, 1)}, .destination = {IPV4(10, 0, 0, 5)}};
    identities_init(&identities, &policy, &counters, 7);
    identify(&identities, &packet, NULL, 0, &parties);
    assert_false(agent_id_equal(&parties.source.id, &parties.destination.id));
    identities_set_host(&identities, &packet.destination.address, 1);
    identify(&identities, &packet, NULL, 0, &parties);
    assert_true(agent_id_equal(&parties.source.id, &parties.destination.id));
    packet.encapsulation.tunnel = TUNNEL_VXLAN;
    identify(&identities, &packet, NULL, 0, &parties);
    assert_false(agent_id_equal(&parties.source.id, &parties.destination.id));
    identities_free(&identities);
}

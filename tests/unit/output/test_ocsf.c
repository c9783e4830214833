#include "output/render.h"
#include "unit.h"

/* The names come from a runtime and an API server, which the quick end-to-end tests lack. */
TEST(ocsf_has_the_names_of_the_process_the_container_and_the_pod) {
    static const struct rule_info rule = {"a-rule", "A rule"};
    static const struct finding finding = {
        .rule = &rule,
        .ends.transport = TRANSPORT_TCP,
        .process = {7, 1000, "curl", "app", "", "/usr/bin/curl", "curl -s"},
        .workload = {"c1", "agent", "tools:2", "p1", "agents", "agent-0"}};
    struct buffer out = {0};
    ocsf_finding(&out, &finding, &(struct observer){"sensor", &(struct strings){0}});
    assert_non_null(
        strstr(buffer_string(&out),
               "\"process\":{\"pid\":7,\"name\":\"curl\",\"path\":\"/usr/bin/curl\","
               "\"cmd_line\":\"curl -s\",\"user\":{\"uid\":\"1000\",\"name\":\"app\"}},"
               "\"container\":{\"uid\":\"c1\",\"name\":\"agent\",\"orchestrator\":\"kubernetes\","
               "\"image\":{\"uid\":\"tools:2\",\"name\":\"tools:2\"}}}],"
               "\"resources\":[{\"type\":\"pod\",\"uid\":\"p1\",\"name\":\"agent-0\","
               "\"namespace\":\"agents\"}]"));
    buffer_free(&out);
}

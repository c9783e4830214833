#include "host/procfs.h"
#include "unit.h"

TEST(a_container_is_known_by_its_cgroup) {
    struct process process = {0};
    container_of_cgroups(SLICE("0::/user.slice/session-0123456789abcdef.scope\n"), &process);
    assert_string_equal(process.container, "");
    container_of_cgroups(
        SLICE(
            "0::/crio-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope/x\n"),
        &process);
    assert_int_equal(strlen(process.container), 64);
}

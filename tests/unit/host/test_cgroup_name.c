#include "host/cgroup_name.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "f123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "5f3c1a9e-7b2d-4c8e-9a10-3d6f8b2e4c71"

TEST(each_runtime_names_its_cgroups_in_its_own_way) {
    static const char *const cases[][4] = {
        {"0::/user.slice/session-0123456789abcdef.scope\n", "", "", ""},
        {"0::/crio-" ID ".scope/x\n", ID, ID, ""},
        {"/docker/" ID "/docker/" OTHER, ID, ID, ""},
        {"/docker/" ID "/pod" UID, ID, ID, ""},
        {"/machine-libpod_pod_" OTHER ".slice/libpod-" ID ".scope", ID, OTHER, ""},
        {"/kubepods/burstable/pod" UID "/" ID, ID, UID, UID},
        {"/kubepods-pod5f3c1a9e_7b2d_4c8e_9a10_3d6f8b2e4c71.slice/cri-containerd-" ID ".scope", ID,
         UID, UID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_name name = cgroup_name_parse(slice_of(cases[i][0]));
        assert_string_equal(name.container_id, cases[i][1]);
        assert_string_equal(name.outermost_id, cases[i][2]);
        assert_string_equal(name.pod_uid, cases[i][3]);
    }
}

#include "policy/site.h"
#include "scan/host_pattern.h"
#include "unit.h"

TEST(a_site_is_what_one_owner_has) {
    static const char *const sites[][2] = {
        {"a.b.xyz.io", "xyz.io"},
        {"www.shop.co.uk", "shop.co.uk"},
        {"x.ours.s3.amazonaws.com", "ours.s3.amazonaws.com"},
        {"ours.github.io", "ours.github.io"},
        {"vm.eastus.cloudapp.azure.com", "vm.eastus.cloudapp.azure.com"},
        {"203.0.113.66", "203.0.113.66"},
        {"localhost", "localhost"},
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        assert_slice(host_site(slice_of(sites[i][0])), sites[i][1]);
    }
}

TEST(a_pattern_for_regions_takes_no_rented_name) {
    struct slice patterns = SLICE("sts.amazonaws.com sts.@.amazonaws.com ?.vault.azure.net");
    assert_true(hosts_include(patterns, SLICE("sts.eu-west-1.amazonaws.com")));
    assert_true(hosts_include(patterns, SLICE("ours.vault.azure.net")));
    assert_false(hosts_include(patterns, SLICE("sts.s3.amazonaws.com")));
    assert_false(hosts_include(patterns, SLICE("a.b.vault.azure.net")));
    assert_false(hosts_include(patterns, SLICE("sts.amazonaws.com.drop.example")));
}

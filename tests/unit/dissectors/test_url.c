#include "egret/url.h"
#include "unit.h"

TEST(every_spelling_of_the_metadata_address) {
    static const char *const urls[] = {"http://2852039166/",
                                       "http://0XA9FEA9FE",
                                       "http://025177524776",
                                       "http://0xa9.0376.169.254",
                                       "http://0000251.254.169.254",
                                       "http://169.16689662",
                                       "http://169.254.169.254.:/",
                                       "http://169%2e254%2e169%2e254",
                                       "http://169。254。169。254",
                                       "http://①⑥⑨.２５４.169.254",
                                       "http://[::ffff:a9fe:a9fe%25eth0]:80",
                                       "http:/a@b@169.254.169.254?x=@y"};
    const struct address wanted = IPV4(169, 254, 169, 254);
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        struct url url = url_parse(slice_of(urls[i]));
        struct host host;
        host_parse(url.host, &host);
        assert_true(host.is_address && address_equal(&host.address, &wanted) && url.port == 80);
    }
}

TEST(what_no_client_takes_for_an_address_is_a_name) {
    static const char *const names[] = {"425.254.169.254", "7147006462", "08.0.0.1", "1.2.3.4.5",
                                        "1..2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct host host;
        host_parse(slice_of(names[i]), &host);
        assert_false(host.is_address);
    }
}

TEST(wildcard_names) {
    static const char *const cases[][2] = {{"x-10-0-0-1.sslip.io", "10.0.0.1"},
                                           {"a.10.0.0.1.nip.io", "10.0.0.1"},
                                           {"0a000001.nip.io", "10.0.0.1"},
                                           {"--1.sslip.io", "::1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        char text[ADDRESS_TEXT_SIZE];
        assert_true(host_wildcard_address(cases[i][0], &address));
        assert_string_equal(address_format(&address, text), cases[i][1]);
    }
}

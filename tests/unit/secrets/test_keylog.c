#include "secrets/keylog.h"
#include "unit.h"

#define ID "000102030405060708090a0b0c0d0e0f101112131415161718191A1B1C1D1E1F"
#define DIGITS "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

static struct tls_secret_list find(struct keyring *keyring) {
    struct tls_ids ids = {1};
    struct tls_secret_list found;
    for (size_t i = 0; i < TLS_ID_SIZE; i++) {
        ids.items[0][i] = (uint8_t)i;
    }
    keyring_find(keyring, &ids, SECRET_CLIENT_DATA, 0, &found);
    return found;
}

TEST(a_line_counts_once_it_is_whole_however_it_is_cut) {
    const struct slice line = SLICE("CLIENT_TRAFFIC_SECRET_0\t" ID "  " DIGITS "01\r");
    struct limits limits = limits_default();
    for (size_t cut = 0; cut < line.len; cut++) {
        struct keyring *keyring = keyring_new(&limits);
        struct keylog_parser parser = {0};
        keylog_parse(&parser, slice_first(line, cut), keyring);
        assert_int_equal(find(keyring).count, 0);
        keylog_parse(&parser, slice_from(line, cut), keyring);
        assert_int_equal(find(keyring).count, 1);
        assert_int_equal(find(keyring).items[0].bytes[31], 1);
        keyring_free(keyring);
    }
}

TEST(later_lines_push_out_no_earlier_one_and_the_store_is_capped) {
    struct limits limits = limits_default();
    limits.tls_secrets = 16;
    struct keyring *keyring = keyring_new(&limits);
    struct keylog_parser parser = {0};
    struct buffer text = {0};
    for (int i = 0; i < 20; i++) {
        buffer_printf(&text, "CLIENT_TRAFFIC_SECRET_0 " ID " " DIGITS "%02x\n", i);
    }
    keylog_parse(&parser, buffer_slice(&text), keyring);
    struct tls_secret_list found = find(keyring);
    assert_int_equal(found.count, TLS_MOST_SECRETS);
    for (size_t i = 0; i < found.count; i++) {
        assert_in_range(found.items[i].bytes[31], 0, TLS_MOST_SECRETS - 1);
    }
    for (uint8_t i = 0; i < 16; i++) {
        keyring_add(keyring, (uint8_t[TLS_ID_SIZE]){i}, SECRET_MASTER, &found.items[0]);
    }
    assert_int_equal(find(keyring).count, 0);
    buffer_free(&text);
    keyring_free(keyring);
}

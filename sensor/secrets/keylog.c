#include "keylog.h"

#include "base/byteset.h"

static const char *const labels[SECRET_LABELS] = {"CLIENT_RANDOM",
                                                  "CLIENT_EARLY_TRAFFIC_SECRET",
                                                  "CLIENT_HANDSHAKE_TRAFFIC_SECRET",
                                                  "SERVER_HANDSHAKE_TRAFFIC_SECRET",
                                                  "CLIENT_TRAFFIC_SECRET_0",
                                                  "SERVER_TRAFFIC_SECRET_0",
                                                  "EGRET_CLIENT_AES_KEY",
                                                  "EGRET_SERVER_AES_KEY"};

static struct slice take_word(struct slice *line) {
    struct slice word = slice_take(line, slice_find_any(*line, " \t"));
    *line = slice_trim(*line);
    return word;
}

static bool parse_hex(struct slice digits, uint8_t *out, size_t len) {
    int all = digits.len == 2 * len ? 0 : -1;
    for (size_t i = 0; all >= 0 && i < len; i++) {
        int byte = hex_value(digits.data[2 * i]) * 16 | hex_value(digits.data[2 * i + 1]);
        out[i] = (uint8_t)byte;
        all |= byte;
    }
    return all >= 0;
}

static bool is_other_label(struct slice word) {
    return slice_is(word, "RSA") || slice_contains(word, "_SECRET") || slice_starts(word, "ECH_") ||
           slice_starts(word, "PMS_");
}

/* False if it is not understood. */
static bool use_line(struct keylog_parser *parser, struct slice line, struct keyring *keyring) {
    while (slice_at(line, 0) >= 0x80) { /* a byte order mark */
        slice_take(&line, 1);
    }
    line = slice_trim(line);
    struct slice word = take_word(&line);
    enum secret_label label = 0;
    while (label < SECRET_LABELS && !slice_is(word, labels[label])) {
        label++;
    }
    if (label == SECRET_LABELS) {
        return !word.len || slice_starts(word, "#") || is_other_label(word);
    }
    uint8_t id[TLS_ID_SIZE];
    bool has_id = parse_hex(take_word(&line), id, sizeof id);
    struct slice digits = take_word(&line);
    struct tls_secret secret = {digits.len == 64 && label != SECRET_MASTER ? 32
                                                                           : TLS_LONGEST_SECRET};
    if (label >= SECRET_CLIENT_KEY) {
        secret.len = digits.len == 32 ? 16 : 32;
    }
    bool is_valid = has_id && parse_hex(digits, secret.bytes, secret.len);
    if (is_valid) {
        parser->good_lines++;
        keyring_add(keyring, id, label, &secret);
    }
    explicit_bzero(&secret, sizeof secret);
    return is_valid;
}

void keylog_parse_end(struct keylog_parser *parser, struct keyring *keyring) {
    if (!use_line(parser, slice_make(parser->line, parser->len), keyring)) {
        parser->bad_lines++;
        keyring_count(keyring, COUNTER(keylog_bad_lines), 1);
    }
    explicit_bzero(parser->line, parser->len);
    parser->len = 0;
}

#define ENDS_TEXT(c) (IS_LINE_END(c) || (c) == 0)

/* Zeros are what a writer leaves before its next line when the file has been emptied under it. */
void keylog_parse(struct keylog_parser *parser, struct slice text, struct keyring *keyring) {
    static const struct byteset special = BYTESET(ENDS_TEXT);
    while (text.len) {
        struct span run = {0};
        struct slice plain =
            slice_take(&text, byteset_next_run(&special, text, 1, &run) ? run.start : text.len);
        plain = slice_first(plain, sizeof parser->line - parser->len);
        memcpy(parser->line + parser->len, plain.data, plain.len);
        parser->len += plain.len;
        struct slice marks = slice_take(&text, run.end - run.start);
        if (slice_find_any(marks, "\r\n") < marks.len) {
            keylog_parse_end(parser, keyring);
        }
    }
}

static void add_hex(struct buffer *out, const uint8_t *bytes, size_t len) {
    buffer_add_byte(out, ' ');
    for (size_t i = 0; i < 2 * len; i++) {
        buffer_add_byte(out, "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4]);
    }
}

void keylog_write(struct keyring *keyring, const struct tls_ids *ids, struct buffer *out) {
    struct tls_secret_list found;
    for (enum secret_label label = 0; label < SECRET_LABELS; label++) {
        keyring_find(keyring, ids, label, 0, &found);
        for (size_t i = found.count; i-- > 0;) { /* Wireshark goes by the last */
            buffer_add_text(out, labels[label]);
            add_hex(out, ids->items[0], TLS_ID_SIZE);
            add_hex(out, found.items[i].bytes, found.items[i].len);
            buffer_add_byte(out, '\n');
        }
    }
    explicit_bzero(&found, sizeof found);
}

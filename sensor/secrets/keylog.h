/* The text of a key log (SSLKEYLOGFILE, RFC 9850): lines of LABEL CLIENT_RANDOM SECRET. */
#pragma once

#include "keyring.h"

/* All zeros to start. */
struct keylog_parser {
    char line[256]; /* the unfinished one, as far as a good one can go */
    size_t len;
    size_t good_lines, bad_lines;
};

void keylog_parse(struct keylog_parser *parser, struct slice text, struct keyring *keyring);
/* Takes the last line as it is. */
void keylog_parse_end(struct keylog_parser *parser, struct keyring *keyring);

/* Appends the lines for one connection, under its client random whatever they were filed under. */
void keylog_write(struct keyring *keyring, const struct tls_ids *ids, struct buffer *out);

/* Finding the key and the number of each record of one direction.
 *
 * The encrypted handshake is never read: its records just fail to open. A secret is trusted once a
 * tag verifies, and no other is looked at afterwards. A bare AES key yields no next one, so then
 * each change of keys, in the handshake too, is a new search. */
#pragma once

#include "handshake.h"

struct decryptor {
    enum side side;
    struct record_cipher cipher;
    bool is_trusted, is_early;
    bool had_secret;
    uint64_t number; /* of the next record, if none was missed */
    size_t doubt;    /* how many may have been */
    size_t missed;   /* how many were, as the latest record that opened has shown */
    size_t lookups, failures;
    size_t bare_keys;  /* that have opened something */
    int64_t opened_at; /* the latest record */
    uint64_t serial;   /* of the latest loose key that was tried */
};

/* Whether the next record is worth gathering. It may wait for a secret. */
bool decryptor_may_open(struct decryptor *decryptor, const struct handshake *handshake);
/* `out` has room for LARGEST_RECORD. */
bool decryptor_open(struct decryptor *decryptor, const struct handshake *handshake,
                    struct slice record, uint8_t *out, size_t *len);
/* Whether no later record can open either. */
bool decryptor_is_hopeless(const struct decryptor *decryptor, const struct handshake *handshake);
void decryptor_reset(struct decryptor *decryptor);

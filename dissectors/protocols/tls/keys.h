/* From a secret to the keys of one direction, and opening a record with them. */
#pragma once

#include "egret/session.h"

enum { RECORD_HEADER_SIZE = 5, TAG_SIZE = 16, NONCE_SIZE = 12, LARGEST_RECORD = 16384 + 2048 };

enum aead { AES_128_GCM, AES_256_GCM, CHACHA20_POLY1305, AEAD_COUNT };

struct suite {
    enum aead aead;
    uint8_t hash_len;
    bool is_tls13;
};

/* False if egret cannot decrypt it. */
bool suite_of(uint16_t number, struct suite *suite);

/* All zeros is a cipher without keys. */
struct record_cipher {
    struct evp_cipher_ctx_st *context;
    struct suite suite;
    struct tls_secret secret;
    uint8_t iv[NONCE_SIZE];
    bool is_bare; /* `secret` is the AES key itself */
};

/* `randoms`, the server's and then the client's, are for TLS 1.2. */
void cipher_set(struct record_cipher *cipher, struct suite suite, const struct tls_secret *secret,
                enum side side, struct slice randoms);
/* Sets an AES-GCM key whose IV is unknown. False unless the record's tag shows that this key made
 * it; the IV is then such that the record has this number. */
bool cipher_fit_key(struct record_cipher *cipher, struct suite suite, const struct tls_secret *key,
                    uint64_t number, struct slice record);
void cipher_free(struct record_cipher *cipher);
/* How much longer a record's body is than its content, without padding. */
size_t cipher_overhead(const struct record_cipher *cipher);
/* False unless the tag verifies. `record` has its header, and `out` room for LARGEST_RECORD. */
bool cipher_open(struct record_cipher *cipher, uint64_t number, struct slice record, uint8_t *out,
                 size_t *len);

void expand_label(const struct tls_secret *secret, const char *label, struct slice context,
                  uint8_t *out, size_t len);
struct tls_secret extract(size_t hash_len, struct slice salt, struct slice material);
struct tls_secret hash_of(size_t hash_len, struct slice bytes);
/* For QUIC: AES-128-GCM with a key of its own. */
bool open_with_key(const uint8_t *key, const uint8_t *nonce, struct slice header,
                   struct slice sealed, uint8_t *out);
void encrypt_block(const uint8_t *key, const uint8_t *block, uint8_t *out);

/* The two hellos, which are all of a handshake that decryption needs. */
#pragma once

#include "keys.h"

struct handshake {
    struct session *session;
    struct buffer message[2]; /* the hello that is arriving */
    bool is_done[2];
    bool has_client_hello, has_server_hello, offers_early_data;
    bool is_compressed; /* RFC 3749, which old servers may still choose */
    bool is_supported;  /* the suite, once the server has named it */
    struct suite suite;
    int64_t agreed_at;                /* the time of the server's hello */
    uint8_t randoms[2 * TLS_ID_SIZE]; /* the server's, then the client's */
    struct tls_ids ids;
    struct buffer transcript; /* until the server's hello, if the secrets' source needs its hash */
};

void handshake_init(struct handshake *handshake, struct session *session);
void handshake_free(struct handshake *handshake);
/* Takes the content of plain handshake records. */
void handshake_data(struct handshake *handshake, enum side side, struct slice bytes);
/* Uses a hello that will not be completed: the name may lie in the part that was seen. */
void handshake_cut(struct handshake *handshake, enum side side);
/* Takes a decrypted handshake record of TLS 1.2, which may start a renegotiation. */
void handshake_renew(struct handshake *handshake, enum side side, struct slice content);

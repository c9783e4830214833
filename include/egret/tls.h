/* What TLS shows without its secrets, and how the decryptor asks for them. */
#pragma once

#include "base/buffer.h"

enum { TLS_ID_SIZE = 32, TLS_LONGEST_SECRET = 48, TLS_MOST_IDS = 4, TLS_MOST_SECRETS = 8 };

/* What a connection's secrets can be filed under: its client random, which comes first, and the
 * hashes of its hellos, which are all that a probe knows of it. */
struct tls_ids {
    size_t count;
    uint8_t items[TLS_MOST_IDS][TLS_ID_SIZE];
};

struct tls_hello {
    struct slice server_name, first_protocol, random;
    uint16_t version; /* the highest offered */
    bool offers_early_data;
    bool looks_like_java; /* hardly another client asks for status_request_v2 */
};

/* False if the handshake message is no ClientHello. It may be cut short. */
bool tls_hello_parse(struct slice message, struct tls_hello *hello);

/* Whether a connection's content could be read, and if not, why. */
enum tls_verdict {
    TLS_READ,
    TLS_NO_SECRET,
    TLS_WRONG_SECRET,
    TLS_UNKNOWN_SUITE,
    TLS_LOST_HELLO,
    TLS_QUIC,
    TLS_READ_LATE /* follows another verdict, when a secret has come after all */
};

enum secret_label {
    SECRET_MASTER, /* TLS 1.2 */
    SECRET_CLIENT_EARLY,
    SECRET_CLIENT_HANDSHAKE,
    SECRET_SERVER_HANDSHAKE,
    SECRET_CLIENT_DATA,
    SECRET_SERVER_DATA,
    SECRET_CLIENT_KEY, /* no secret, but an AES key that has opened a record; in the order of sides
                        */
    SECRET_SERVER_KEY,
    SECRET_LABELS
};

struct tls_secret {
    uint8_t len; /* 32 or 48, which in TLS 1.3 tells the hash; 16 or 32 for an AES key */
    uint8_t bytes[TLS_LONGEST_SECRET];
};

/* Anyone may have written a secret, so there can be several for one label. */
struct tls_secret_list {
    size_t count;
    struct tls_secret items[TLS_MOST_SECRETS];
};

enum { TLS_MOST_KEYS = 1024 };

struct tls_key_list {
    size_t count;
    struct tls_secret items[TLS_MOST_KEYS];
};

/* AES keys that programs have set, of which nobody knows the connection. */
struct loose_keys {
    /* Adds those of this length that were set since a packet's time and came after `*serial`, the
     * earliest first, and moves that on. */
    void (*list)(void *context, size_t len, int64_t since, uint64_t *serial,
                 struct tls_key_list *found);
    /* Gives any key or secret a moment to come after `serial`. False if none has. */
    bool (*await)(void *context, const struct tls_ids *ids, uint64_t serial);
    void (*claim)(void *context, const struct tls_ids *ids, enum secret_label label,
                  const struct tls_secret *key);
};

struct secret_source {
    /* With `may_wait`, a live source gives a secret that has not come yet a moment to do so. */
    void (*find)(void *context, const struct tls_ids *ids, enum secret_label label, bool may_wait,
                 struct tls_secret_list *found);
    void *context;
    bool is_growing;   /* what is not there now may come later */
    bool needs_hashes; /* it has probes */
    /* Optional: says that these will be asked for, from the next packet on. */
    void (*expect)(void *context, const struct tls_ids *ids);
    const struct loose_keys *loose; /* NULL without probes */
};

/* The key schedule of RFC 8446, 7.1. */
struct tls_secret tls_derive_secret(const struct tls_secret *secret, const char *label,
                                    struct slice hash);
struct tls_secret tls_master_of(const struct tls_secret *handshake_secret);

/* The ClientHello in a QUIC connection's Initial packets (RFC 9001), whose keys are public. */
enum { QUIC_LONGEST_HELLO = 4096 };

/* All zeros to start. */
struct quic_hello {
    uint8_t bytes[QUIC_LONGEST_HELLO];
    uint8_t has_byte[QUIC_LONGEST_HELLO / 8];
};

bool quic_is_initial(struct slice datagram);
/* Adds what a client's datagram holds. True once the hello is whole; `hello` then points into it.
 */
bool quic_hello_add(struct quic_hello *gathered, struct slice datagram, struct tls_hello *hello);

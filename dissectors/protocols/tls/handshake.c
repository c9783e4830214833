#include "handshake.h"

enum {
    MESSAGE_HEADER_SIZE = 4,
    CLIENT_HELLO = 1,
    SERVER_HELLO = 2,
    MESSAGE_HASH = 254,
    DEFLATE = 1,
    MAX_HELLO = 65536
};
enum {
    SERVER_NAME = 0,
    PROTOCOL_NAMES = 16,
    STATUS_REQUEST_V2 = 17,
    EARLY_DATA = 42,
    SUPPORTED_VERSIONS = 43,
    TLS_1_3 = 0x0304
};

static void read_extension(uint16_t type, struct reader *body, struct tls_hello *hello) {
    if (type == SERVER_NAME) {
        struct reader names = read_sized(body, 2);
        read_skip(&names, 1);
        hello->server_name = read_sized(&names, 2).rest;
    } else if (type == PROTOCOL_NAMES) {
        struct reader names = read_sized(body, 2);
        hello->first_protocol = read_sized(&names, 1).rest;
    } else if (type == SUPPORTED_VERSIONS) {
        for (struct reader versions = read_sized(body, 1); versions.rest.len;) {
            uint16_t version = read_be16(&versions);
            if (version > hello->version && version <= TLS_1_3) {
                hello->version = version;
            }
        }
    }
    hello->offers_early_data |= type == EARLY_DATA;
    hello->looks_like_java |= type == STATUS_REQUEST_V2;
}

bool tls_hello_parse(struct slice message, struct tls_hello *hello) {
    struct reader r = reader_of(message);
    bool is_hello = read_u8(&r) == CLIENT_HELLO;
    *hello = (struct tls_hello){NO_BYTES, NO_BYTES};
    read_skip(&r, 3);
    hello->version = read_be16(&r);
    hello->random = read_bytes(&r, TLS_ID_SIZE);
    read_sized(&r, 1); /* session */
    read_sized(&r, 2); /* cipher suites */
    read_sized(&r, 1); /* compression */
    read_skip(&r, 2);
    while (is_hello && r.rest.len) {
        uint16_t type = read_be16(&r);
        struct reader body = read_sized(&r, 2);
        read_extension(type, &body, hello);
    }
    return is_hello;
}

void handshake_init(struct handshake *handshake, struct session *session) {
    struct buffer empty = {.budget = session->budget};
    *handshake = (struct handshake){session, {empty, empty}, .transcript = empty};
}

void handshake_free(struct handshake *handshake) {
    buffer_free(&handshake->message[CLIENT]);
    buffer_free(&handshake->message[SERVER]);
    buffer_free(&handshake->transcript);
}

static void add_hash_id(struct handshake *handshake, size_t hash_len) {
    struct tls_ids *ids = &handshake->ids;
    if (handshake->transcript.len && ids->count && ids->count < TLS_MOST_IDS) {
        memcpy(ids->items[ids->count++],
               hash_of(hash_len, buffer_slice(&handshake->transcript)).bytes, TLS_ID_SIZE);
    }
}

static void set_client_random(struct handshake *handshake, struct slice random) {
    handshake->ids.count = random.len == TLS_ID_SIZE;
    read_into(&(struct reader){random}, handshake->ids.items[0], TLS_ID_SIZE);
    memcpy(handshake->randoms + TLS_ID_SIZE, handshake->ids.items[0], TLS_ID_SIZE);
}

/* The hello after a retry keeps its random and its name. */
static void use_client_hello(struct handshake *handshake, struct slice message) {
    struct session *session = handshake->session;
    struct tls_hello hello;
    bool is_first = !handshake->has_client_hello && tls_hello_parse(message, &hello);
    if (is_first) {
        handshake->has_client_hello = true;
        handshake->offers_early_data = hello.offers_early_data;
        set_client_random(handshake, hello.random);
        session->counters->tls_hellos++;
        session->events->tls_hello(session->context, &hello);
    }
    if (session->secrets && session->secrets->needs_hashes &&
        handshake->transcript.len < MAX_HELLO) {
        buffer_add(&handshake->transcript, message);
    }
    if (is_first && hello.offers_early_data) { /* which comes before the hash is agreed */
        add_hash_id(handshake, 32);
        add_hash_id(handshake, 48);
    }
}

/* RFC 8446, 4.4.1: the first hello counts only by its hash. */
static void start_again(struct handshake *handshake) {
    struct tls_secret hash =
        hash_of(handshake->suite.hash_len, buffer_slice(&handshake->transcript));
    if (handshake->transcript.len) {
        handshake->transcript.len = 0;
        buffer_printf(&handshake->transcript, "%c%c%c%c", MESSAGE_HASH, 0, 0, hash.len);
        buffer_add(&handshake->transcript, slice_make(hash.bytes, hash.len));
    }
    handshake->is_done[CLIENT] = handshake->is_done[SERVER] = false;
}

static void use_server_hello(struct handshake *handshake, struct slice message) {
    struct reader r = reader_of(message);
    bool is_hello = read_u8(&r) == SERVER_HELLO;
    read_skip(&r, 5);
    struct slice random = read_bytes(&r, TLS_ID_SIZE);
    read_sized(&r, 1);
    uint16_t suite = read_be16(&r);
    uint8_t compression = read_u8(&r);
    if (!is_hello || r.failed) {
        return;
    }
    bool is_retry =
        slice_starts(random, "\xcf\x21\xad\x74\xe5\x9a\x61\x11") && !handshake->has_server_hello;
    handshake->has_server_hello = true;
    handshake->agreed_at = handshake->session->at.stamp.time;
    handshake->is_supported = suite_of(suite, &handshake->suite) && compression <= DEFLATE;
    handshake->session->uses_chacha =
        handshake->is_supported && handshake->suite.aead == CHACHA20_POLY1305;
    handshake->is_compressed = compression == DEFLATE;
    memcpy(handshake->randoms, random.data, TLS_ID_SIZE);
    if (is_retry) {
        start_again(handshake);
    }
    buffer_add(&handshake->transcript, handshake->transcript.len ? message : NO_BYTES);
    if (!is_retry) {
        add_hash_id(handshake, handshake->suite.hash_len);
        buffer_free(&handshake->transcript);
    }
}

void handshake_cut(struct handshake *handshake, enum side side) {
    struct buffer *message = &handshake->message[side];
    if (message->len) {
        handshake->is_done[side] = true;
        (side == CLIENT ? use_client_hello : use_server_hello)(handshake, buffer_slice(message));
        buffer_free(message);
    }
}

void handshake_data(struct handshake *handshake, enum side side, struct slice bytes) {
    struct buffer *message = &handshake->message[side];
    if (handshake->is_done[side] || !buffer_fill(message, &bytes, MESSAGE_HEADER_SIZE)) {
        return;
    }
    struct reader r = reader_of(slice_from(buffer_slice(message), 1));
    if (buffer_fill(message, &bytes, size_min(MESSAGE_HEADER_SIZE + read_be24(&r), MAX_HELLO))) {
        handshake_cut(handshake, side);
    }
}

void handshake_renew(struct handshake *handshake, enum side side, struct slice content) {
    struct tls_hello hello;
    if (side == SERVER) {
        use_server_hello(handshake, content);
    } else if (tls_hello_parse(content, &hello)) {
        set_client_random(handshake, hello.random);
    }
}

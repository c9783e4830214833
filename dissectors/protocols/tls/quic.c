/* QUIC's Initial packets: version 1 (RFC 9000 and 9001) and version 2 (RFC 9369). */
#include "keys.h"

enum { LONG_HEADER = 0x80, LONGEST_ID = 20, SAMPLE_AT = 4, KEY_SIZE = 16, LARGEST_PACKET = 4096 };
enum frame_type { PADDING, PING, ACK, ACK_WITH_COUNTS, CRYPTO = 6 };

static const struct version {
    uint32_t number;
    uint8_t initial_type;
    const char *salt, *key, *iv, *mask;
} versions[] = {
    {1, 0, "\x38\x76\x2c\xf7\xf5\x59\x34\xb3\x4d\x17\x9a\xe6\xa4\xc8\x0c\xad\xcc\xbb\x7f\x0a",
     "quic key", "quic iv", "quic hp"},
    {0x6b3343cf, 1,
     "\x0d\xed\xe3\xde\xf7\x00\xa6\xdb\x81\x93\x81\xbe\x6e\x26\x9d\xcb\xf9\xbd\x2e\xd9",
     "quicv2 key", "quicv2 iv", "quicv2 hp"},
};
enum { SALT_SIZE = 20 };

static const struct version *version_of(struct slice datagram) {
    struct reader r = reader_of(datagram);
    uint8_t first = read_u8(&r);
    uint32_t number = read_be32(&r);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (first & LONG_HEADER && number == versions[i].number &&
            (first >> 4 & 3) == versions[i].initial_type) {
            return &versions[i];
        }
    }
    return NULL;
}

bool quic_is_initial(struct slice datagram) {
    return version_of(datagram) != NULL;
}

static uint64_t read_number(struct reader *r) {
    uint8_t first = read_u8(r);
    uint64_t number = first & 0x3f;
    for (unsigned i = 1; i < 1U << (first >> 6); i++) {
        number = number << 8 | read_u8(r);
    }
    return number;
}

/* `packet` is a copy, whose header is unmasked in place. Returns the length of the frames, or 0. */
static size_t open_packet(const struct version *version, struct slice id, struct buffer *packet,
                          size_t number_at, uint8_t *frames) {
    if (!packet->data) {
        return 0;
    }
    struct tls_secret initial = extract(32, slice_make(version->salt, SALT_SIZE), id);
    struct tls_secret secret = tls_derive_secret(&initial, "client in", NO_BYTES);
    uint8_t key[KEY_SIZE];
    uint8_t mask[KEY_SIZE];
    uint8_t nonce[NONCE_SIZE];
    expand_label(&secret, version->mask, NO_BYTES, key, KEY_SIZE);
    encrypt_block(key, packet->data + number_at + SAMPLE_AT, mask);
    expand_label(&secret, version->key, NO_BYTES, key, KEY_SIZE);
    expand_label(&secret, version->iv, NO_BYTES, nonce, NONCE_SIZE);
    packet->data[0] ^= mask[0] & 0x0f;
    size_t number_len = (packet->data[0] & 3U) + 1;
    for (size_t i = 0; i < number_len; i++) {
        nonce[NONCE_SIZE - number_len + i] ^= packet->data[number_at + i] ^= mask[1 + i];
    }
    struct slice sealed = buffer_slice(packet);
    struct slice header = slice_take(&sealed, number_at + number_len);
    return open_with_key(key, nonce, header, sealed, frames) ? sealed.len - TAG_SIZE : 0;
}

static void skip_ack(struct reader *r, uint64_t type) {
    read_number(r); /* the largest */
    read_number(r); /* the delay */
    uint64_t numbers =
        1 + 2 * size_min(read_number(r), LARGEST_PACKET) + (type == ACK_WITH_COUNTS ? 3 : 0);
    while (numbers-- && !r->failed) {
        read_number(r);
    }
}

/* Some clients cut the hello into many frames and shuffle them. */
static void add_frames(struct quic_hello *gathered, struct reader r) {
    for (uint64_t type = 0; r.rest.len && (type <= ACK_WITH_COUNTS || type == CRYPTO);) {
        type = read_number(&r);
        if (type == ACK || type == ACK_WITH_COUNTS) {
            skip_ack(&r, type);
        } else if (type == CRYPTO) {
            uint64_t at = read_number(&r);
            struct slice piece =
                slice_first(read_bytes(&r, read_number(&r)), size_less(QUIC_LONGEST_HELLO, at));
            for (size_t i = 0; i < piece.len; i++) {
                gathered->bytes[at + i] = piece.data[i];
                gathered->has_byte[(at + i) / 8] |= (uint8_t)(1U << (at + i) % 8);
            }
        }
    }
}

static struct slice whole_hello(const struct quic_hello *gathered) {
    struct reader r = reader_of(slice_make(gathered->bytes + 1, 3));
    size_t len = size_min(4 + read_be24(&r), QUIC_LONGEST_HELLO);
    for (size_t i = 0; i < len; i++) {
        if (!(gathered->has_byte[i / 8] >> i % 8 & 1)) {
            return NO_BYTES;
        }
    }
    return slice_make(gathered->bytes, len);
}

bool quic_hello_add(struct quic_hello *gathered, struct slice datagram, struct tls_hello *hello) {
    const struct version *version = version_of(datagram);
    struct reader r = reader_of(slice_from(datagram, 5));
    struct slice id = read_sized(&r, 1).rest;
    read_sized(&r, 1);              /* the client's own id */
    read_skip(&r, read_number(&r)); /* a token */
    uint64_t len = read_number(&r);
    size_t number_at = datagram.len - r.rest.len;
    if (!version || r.failed || id.len > LONGEST_ID || len < SAMPLE_AT + KEY_SIZE ||
        len > size_min(r.rest.len, LARGEST_PACKET)) {
        return false;
    }
    uint8_t frames[LARGEST_PACKET];
    struct buffer packet = {0};
    buffer_add(&packet, slice_first(datagram, number_at + len));
    add_frames(gathered,
               reader_of(slice_make(frames, open_packet(version, id, &packet, number_at, frames))));
    buffer_free(&packet);
    return tls_hello_parse(whole_hello(gathered), hello);
}

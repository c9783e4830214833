#include "keys.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <pthread.h>

enum { EXPLICIT_NONCE_SIZE = 8, LONGEST_KEY = 32, BLOCK_SIZE = 16 };

/* Looking an algorithm up costs more than a small record does. */
static struct {
    EVP_CIPHER *aeads[AEAD_COUNT];
    EVP_CIPHER *blocks[2]; /* AES by itself, in the order of the first two */
    EVP_MD *sha256, *sha384;
    EVP_MAC *hmac;
    pthread_key_t hmac_contexts[2]; /* each thread's own, for the two hashes */
} algorithms;

static void free_hmac_context(void *context) {
    EVP_MAC_CTX_free(context);
}

static void fetch_algorithms(void) {
    static const char *const names[AEAD_COUNT] = {"AES-128-GCM", "AES-256-GCM",
                                                  "ChaCha20-Poly1305"};
    for (size_t i = 0; i < AEAD_COUNT; i++) {
        algorithms.aeads[i] = EVP_CIPHER_fetch(NULL, names[i], NULL);
    }
    algorithms.blocks[AES_128_GCM] = EVP_CIPHER_fetch(NULL, "AES-128-ECB", NULL);
    algorithms.blocks[AES_256_GCM] = EVP_CIPHER_fetch(NULL, "AES-256-ECB", NULL);
    algorithms.sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    algorithms.sha384 = EVP_MD_fetch(NULL, "SHA384", NULL);
    algorithms.hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    for (size_t i = 0; i < COUNT_OF(algorithms.hmac_contexts); i++) {
        pthread_key_create(&algorithms.hmac_contexts[i], free_hmac_context);
    }
}

static void need_algorithms(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_algorithms);
}

static const EVP_MD *digest_of(size_t hash_len) {
    need_algorithms();
    return hash_len == TLS_LONGEST_SECRET ? algorithms.sha384 : algorithms.sha256;
}

static EVP_MAC_CTX *hmac_context(size_t hash_len) {
    const char *digest = EVP_MD_get0_name(digest_of(hash_len));
    pthread_key_t key = algorithms.hmac_contexts[hash_len == TLS_LONGEST_SECRET];
    EVP_MAC_CTX *context = pthread_getspecific(key);
    if (!context) {
        context = require_memory(EVP_MAC_CTX_new(algorithms.hmac));
        EVP_MAC_CTX_set_params(
            context, (OSSL_PARAM[]){
                         OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)digest, 0),
                         OSSL_PARAM_END});
        pthread_setspecific(key, context);
    }
    return context;
}

static bool is_between(uint16_t number, uint16_t first, uint16_t last) {
    return number >= first && number <= last;
}

/* IANA's registry lists each key exchange with AES-128 and SHA-256, then with AES-256 and SHA-384.
 */
bool suite_of(uint16_t number, struct suite *suite) {
    static const uint16_t gcm_pairs[][2] = {
        {0x1301, 0x1302}, {0x009c, 0x00ad}, {0xc02b, 0xc032}, {0xd001, 0xd002}};
    *suite = (struct suite){CHACHA20_POLY1305, 32, number >> 8 == 0x13};
    for (size_t i = 0; i < COUNT_OF(gcm_pairs); i++) {
        if (is_between(number, gcm_pairs[i][0], gcm_pairs[i][1])) {
            bool is_large = (number - gcm_pairs[i][0]) % 2;
            suite->aead = is_large ? AES_256_GCM : AES_128_GCM;
            suite->hash_len = is_large ? 48 : 32;
            return true;
        }
    }
    return number == 0x1303 || is_between(number, 0xcca8, 0xccae);
}

struct tls_secret extract(size_t hash_len, struct slice salt, struct slice material) {
    struct tls_secret out = {(uint8_t)hash_len};
    EVP_MAC_CTX *context = hmac_context(hash_len);
    size_t len;
    EVP_MAC_init(context, salt.data, salt.len, NULL);
    EVP_MAC_update(context, material.data, material.len);
    EVP_MAC_final(context, out.bytes, &len, sizeof out.bytes);
    return out;
}

struct tls_secret hash_of(size_t hash_len, struct slice bytes) {
    struct tls_secret out = {(uint8_t)hash_len};
    EVP_Digest(bytes.data, bytes.len, out.bytes, NULL, digest_of(hash_len), NULL);
    return out;
}

static struct slice bytes_of(const struct tls_secret *secret) {
    return slice_make(secret->bytes, secret->len);
}

/* No output is longer than the hash, so HKDF-Expand is a single HMAC. */
void expand_label(const struct tls_secret *secret, const char *label, struct slice context,
                  uint8_t *out, size_t len) {
    struct buffer info = {0};
    uint8_t lengths[] = {0, (uint8_t)len, (uint8_t)(strlen("tls13 ") + strlen(label))};
    buffer_add(&info, slice_make(lengths, sizeof lengths));
    buffer_add_text(&info, "tls13 ");
    buffer_add_text(&info, label);
    buffer_add_byte(&info, (int)context.len);
    buffer_add(&info, context);
    buffer_add_byte(&info, 1);
    struct tls_secret block = extract(secret->len, bytes_of(secret), buffer_slice(&info));
    memcpy(out, block.bytes, len);
    explicit_bzero(&block, sizeof block);
    buffer_free(&info);
}

struct tls_secret tls_derive_secret(const struct tls_secret *secret, const char *label,
                                    struct slice hash) {
    struct tls_secret derived = {secret->len};
    expand_label(secret, label, hash, derived.bytes, secret->len);
    return derived;
}

struct tls_secret tls_master_of(const struct tls_secret *handshake_secret) {
    struct tls_secret zeros = {handshake_secret->len};
    struct tls_secret empty_hash = hash_of(zeros.len, NO_BYTES);
    struct tls_secret salt = tls_derive_secret(handshake_secret, "derived", bytes_of(&empty_hash));
    struct tls_secret master = extract(zeros.len, bytes_of(&salt), bytes_of(&zeros));
    explicit_bzero(&salt, sizeof salt);
    return master;
}

/* The PRF of RFC 5246, 5. */
static void add_key_block(struct buffer *out, size_t len, const struct record_cipher *cipher,
                          struct slice randoms) {
    size_t hash_len = cipher->suite.hash_len;
    struct slice master = bytes_of(&cipher->secret);
    struct buffer input = {.secret = true};
    buffer_add(&input, slice_make(&(struct tls_secret){0}, hash_len));
    buffer_add_text(&input, "key expansion");
    buffer_add(&input, randoms);
    for (struct slice previous = slice_from(buffer_slice(&input), hash_len); out->len < len;) {
        struct tls_secret block = extract(hash_len, master, previous);
        previous = slice_make(memcpy(input.data, block.bytes, hash_len), hash_len);
        block = extract(hash_len, master, buffer_slice(&input));
        buffer_add(out, bytes_of(&block));
        explicit_bzero(&block, sizeof block);
    }
    buffer_free(&input);
}

static size_t explicit_nonce_size(const struct record_cipher *cipher) {
    return cipher->suite.is_tls13 || cipher->suite.aead == CHACHA20_POLY1305 ? 0
                                                                             : EXPLICIT_NONCE_SIZE;
}

static void derive_tls12(struct record_cipher *cipher, enum side side, struct slice randoms,
                         uint8_t *key, size_t key_len) {
    size_t iv_len = NONCE_SIZE - explicit_nonce_size(cipher);
    struct buffer block = {.secret = true};
    add_key_block(&block, 2 * (key_len + iv_len), cipher, randoms);
    memcpy(key, block.data + side * key_len, key_len);
    memcpy(cipher->iv, block.data + 2 * key_len + side * iv_len, iv_len);
    buffer_free(&block);
}

void cipher_set(struct record_cipher *cipher, struct suite suite, const struct tls_secret *secret,
                enum side side, struct slice randoms) {
    bool has_algorithm = cipher->context && cipher->suite.aead == suite.aead;
    if (has_algorithm && !cipher->is_bare &&
        slice_equal(bytes_of(&cipher->secret), bytes_of(secret))) {
        return;
    }
    uint8_t key[LONGEST_KEY];
    size_t key_len = suite.aead == AES_128_GCM ? LONGEST_KEY / 2 : LONGEST_KEY;
    cipher->suite = suite;
    cipher->secret = *secret;
    cipher->is_bare = false;
    if (suite.is_tls13) {
        expand_label(secret, "key", NO_BYTES, key, key_len);
        expand_label(secret, "iv", NO_BYTES, cipher->iv, NONCE_SIZE);
    } else {
        derive_tls12(cipher, side, randoms, key, key_len);
    }
    cipher->context = cipher->context ? cipher->context : require_memory(EVP_CIPHER_CTX_new());
    /* Naming the algorithm again would make OpenSSL build the context anew. */
    EVP_DecryptInit_ex(cipher->context, has_algorithm ? NULL : algorithms.aeads[suite.aead], NULL,
                       key, NULL);
    explicit_bzero(key, sizeof key);
}

void cipher_free(struct record_cipher *cipher) {
    EVP_CIPHER_CTX_free(cipher->context);
    explicit_bzero(cipher, sizeof *cipher);
}

size_t cipher_overhead(const struct record_cipher *cipher) {
    return explicit_nonce_size(cipher) + TAG_SIZE + cipher->suite.is_tls13;
}

static bool open_sealed(EVP_CIPHER_CTX *context, const uint8_t *nonce, struct slice header,
                        struct slice sealed, uint8_t *out) {
    struct slice text = slice_take(&sealed, size_less(sealed.len, TAG_SIZE));
    int len;
    return sealed.len == TAG_SIZE && EVP_DecryptInit_ex(context, NULL, NULL, NULL, nonce) == 1 &&
           EVP_DecryptUpdate(context, NULL, &len, header.data, (int)header.len) == 1 &&
           EVP_DecryptUpdate(context, out, &len, text.data, (int)text.len) == 1 &&
           EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, (void *)sealed.data) ==
               1 &&
           EVP_DecryptFinal_ex(context, out + len, &len) == 1;
}

/* A record's parts, as the AEAD takes them. */
struct sealed {
    uint8_t nonce[NONCE_SIZE];
    uint8_t old_header[sizeof(uint64_t) + RECORD_HEADER_SIZE];
    struct slice header, body;
};

static void add_number(uint8_t *end, uint64_t number) {
    for (size_t i = 1; i <= sizeof number; i++, number >>= 8) {
        *(end - i) ^= (uint8_t)number;
    }
}

static bool split_record(const struct record_cipher *cipher, uint64_t number, struct slice record,
                         struct sealed *sealed) {
    struct reader r = reader_of(record);
    *sealed = (struct sealed){.header = read_bytes(&r, RECORD_HEADER_SIZE)};
    memcpy(sealed->nonce, cipher->iv, NONCE_SIZE);
    add_number(sealed->nonce + NONCE_SIZE, number);
    read_into(&r, sealed->nonce + NONCE_SIZE - EXPLICIT_NONCE_SIZE, explicit_nonce_size(cipher));
    sealed->body = r.rest;
    size_t len = size_less(r.rest.len, TAG_SIZE);
    if (r.failed || len > LARGEST_RECORD || r.rest.len < TAG_SIZE) {
        return false;
    }
    if (!cipher->suite.is_tls13) { /* it gives the number, and the length of the plain text */
        uint8_t *old = sealed->old_header;
        add_number(old + sizeof number, number);
        memcpy(old + sizeof number, sealed->header.data, RECORD_HEADER_SIZE);
        old[sizeof sealed->old_header - 2] = (uint8_t)(len >> 8);
        old[sizeof sealed->old_header - 1] = (uint8_t)len;
        sealed->header = slice_make(old, sizeof sealed->old_header);
    }
    return true;
}

bool cipher_open(struct record_cipher *cipher, uint64_t number, struct slice record, uint8_t *out,
                 size_t *len) {
    struct sealed sealed;
    bool is_sound = split_record(cipher, number, record, &sealed);
    *len = size_less(sealed.body.len, TAG_SIZE);
    return is_sound && open_sealed(cipher->context, sealed.nonce, sealed.header, sealed.body, out);
}

/* The tag that the same ciphertext would have under a nonce of zeros. */
static void tag_under_zeros(EVP_CIPHER_CTX *context, const struct sealed *sealed, uint8_t *tag) {
    static const uint8_t zeros[NONCE_SIZE];
    uint8_t text[LARGEST_RECORD];
    int size = (int)(sealed->body.len - TAG_SIZE);
    int len;
    EVP_DecryptInit_ex(context, NULL, NULL, NULL, zeros);
    EVP_DecryptUpdate(context, text, &len, sealed->body.data, size);
    EVP_EncryptInit_ex(context, NULL, NULL, NULL, zeros);
    EVP_EncryptUpdate(context, NULL, &len, sealed->header.data, (int)sealed->header.len);
    EVP_EncryptUpdate(context, text, &len, text, size);
    EVP_EncryptFinal_ex(context, text, &len);
    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag);
}

static void crypt_block(EVP_CIPHER_CTX *context, const struct record_cipher *cipher, bool encrypts,
                        uint8_t *block) {
    int len;
    EVP_CipherInit_ex(context, encrypts ? algorithms.blocks[cipher->suite.aead] : NULL, NULL,
                      cipher->secret.bytes, NULL, encrypts);
    EVP_CIPHER_CTX_set_padding(context, 0);
    EVP_CipherUpdate(context, block, &len, block, BLOCK_SIZE);
}

/* A tag is a hash of the record XOR AES(nonce, 1). Another tag for the same record cancels the
 * hash, and what is left decrypts to the nonce and a 1, if the key is right. */
bool cipher_fit_key(struct record_cipher *cipher, struct suite suite, const struct tls_secret *key,
                    uint64_t number, struct slice record) {
    bool has_algorithm = cipher->context && cipher->suite.aead == suite.aead;
    uint8_t tag[TAG_SIZE];
    uint8_t block[BLOCK_SIZE] = {[BLOCK_SIZE - 1] = 1};
    struct sealed sealed;
    need_algorithms();
    cipher->suite = suite;
    cipher->secret = *key;
    cipher->is_bare = true;
    cipher->context = cipher->context ? cipher->context : require_memory(EVP_CIPHER_CTX_new());
    EVP_DecryptInit_ex(cipher->context, has_algorithm ? NULL : algorithms.aeads[suite.aead], NULL,
                       key->bytes, NULL);
    if (!split_record(cipher, number, record, &sealed)) {
        return false;
    }
    tag_under_zeros(cipher->context, &sealed, tag);
    EVP_CIPHER_CTX *context = require_memory(EVP_CIPHER_CTX_new());
    crypt_block(context, cipher, true, block);
    for (size_t i = 0; i < BLOCK_SIZE; i++) {
        block[i] ^= tag[i] ^ slice_last(sealed.body, TAG_SIZE).data[i];
    }
    crypt_block(context, cipher, false, block);
    EVP_CIPHER_CTX_free(context);
    memcpy(cipher->iv, block, NONCE_SIZE);
    add_number(cipher->iv + NONCE_SIZE, number);
    return slice_equal(slice_make(block + NONCE_SIZE, 4), SLICE("\0\0\0\1"));
}

bool open_with_key(const uint8_t *key, const uint8_t *nonce, struct slice header,
                   struct slice sealed, uint8_t *out) {
    EVP_CIPHER_CTX *context = require_memory(EVP_CIPHER_CTX_new());
    need_algorithms();
    bool is_open =
        EVP_DecryptInit_ex(context, algorithms.aeads[AES_128_GCM], NULL, key, NULL) == 1 &&
        open_sealed(context, nonce, header, sealed, out);
    EVP_CIPHER_CTX_free(context);
    return is_open;
}

void encrypt_block(const uint8_t *key, const uint8_t *block, uint8_t *out) {
    EVP_CIPHER_CTX *context = require_memory(EVP_CIPHER_CTX_new());
    int len;
    EVP_EncryptInit_ex(context, EVP_aes_128_ecb(), NULL, key, NULL);
    EVP_EncryptUpdate(context, out, &len, block, BLOCK_SIZE);
    EVP_CIPHER_CTX_free(context);
}

/* Reads from one server and posts that to another, over TLS. Linked statically and stripped, it has
 * no symbol for a probe. Usage: MODE READ_ADDRESS SEND_ADDRESS, where MODE is plain, update (the
 * keys change first), resume, chacha, or flood (it only sets keys). */
#include <openssl/evp.h>
#include <openssl/ssl.h>
#include <string.h>

static SSL_SESSION *session;

static size_t ask(const char *mode, const char *address, const char *request, char *reply,
                  int size) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *tls;
    if (strcmp(mode, "chacha") == 0) {
        SSL_CTX_set_ciphersuites(context, "TLS_CHACHA20_POLY1305_SHA256");
    }
    BIO *stream = BIO_new_ssl_connect(context);
    BIO_get_ssl(stream, &tls);
    BIO_set_conn_hostname(stream, address);
    SSL_set_session(tls, session);
    BIO_do_handshake(stream);
    if (strcmp(mode, "update") == 0) {
        SSL_key_update(tls, SSL_KEY_UPDATE_REQUESTED);
    }
    BIO_puts(stream, request);
    int len = 0;
    for (int got; (got = BIO_read(stream, reply + len, size - 1 - len)) > 0;) {
        len += got;
        session = strcmp(mode, "resume") == 0 ? SSL_SESSION_dup(SSL_get_session(tls)) : NULL;
    }
    reply[len] = '\0';
    return session && !SSL_session_reused(tls) ? ask(mode, address, request, reply, size)
                                               : (size_t)len;
}

static void flood(void) {
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    unsigned long key[4] = {0};
    EVP_EncryptInit_ex(context, EVP_aes_256_ecb(), NULL, NULL, NULL);
    while (++key[0] <= 1000000) {
        EVP_EncryptInit_ex(context, NULL, NULL, (unsigned char *)key, NULL);
    }
}

int main(int count, char **words) {
    char reply[4096];
    char post[8192];
    if (count < 4) {
        flood();
        return 0;
    }
    size_t len = ask(words[1], words[2], "GET /config HTTP/1.0\r\n\r\n", reply, sizeof reply);
    snprintf(post, sizeof post, "POST /c HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s", len, reply);
    session = NULL;
    return !ask(words[1], words[3], post, reply, sizeof reply);
}

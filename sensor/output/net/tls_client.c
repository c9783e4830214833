#include "tls_client.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/address.h"

struct tls_client {
    const struct tls_files *files;
    const char *section;
    SSL_CTX *context;
};

/* The first error is the cause; later ones only name the callers. */
static const char *reason_of(unsigned long error) {
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    return reason ? reason : "unknown error";
}

static bool refuse_file(const struct tls_client *client, const char *key, const char *path,
                        const char *wanted, struct problem *problem) {
    problem_set(problem, "%s.%s: cannot use %s: %s; it must hold %s", client->section, key, path,
                reason_of(ERR_peek_error()), wanted);
    ERR_clear_error();
    return false;
}

static bool load_files(const struct tls_client *client, struct problem *problem) {
    const struct tls_files *files = client->files;
    const char *key = files->key_file ? files->key_file : files->cert_file;
    if (!files->ca_file) {
        SSL_CTX_set_default_verify_paths(client->context);
    } else if (!SSL_CTX_load_verify_file(client->context, files->ca_file)) {
        return refuse_file(client, "ca_file", files->ca_file, "certificates in PEM form", problem);
    }
    if (!files->cert_file) {
        return !key || FAIL(problem, "%s.key_file needs its certificate; set %s.cert_file",
                            client->section, client->section);
    }
    if (!SSL_CTX_use_certificate_chain_file(client->context, files->cert_file)) {
        return refuse_file(client, "cert_file", files->cert_file, "a certificate in PEM form",
                           problem);
    }
    return (SSL_CTX_use_PrivateKey_file(client->context, key, SSL_FILETYPE_PEM) &&
            SSL_CTX_check_private_key(client->context)) ||
           refuse_file(client, "key_file", key,
                       "the certificate's key, in PEM form and without a passphrase", problem);
}

static int on_certificate_request(SSL *ssl, void *marker) {
    return SSL_set_app_data(ssl, marker);
}

static bool was_asked_for_certificate(const SSL *ssl) {
    return SSL_get_app_data(ssl) != NULL;
}

bool tls_awaits_verdict(const SSL *ssl) {
    return was_asked_for_certificate(ssl) && SSL_version(ssl) >= TLS1_3_VERSION &&
           !SSL_SESSION_has_ticket(SSL_get0_session(ssl));
}

struct tls_client *tls_client_new(const struct tls_files *files, const char *section,
                                  struct problem *problem) {
    static char no_passphrase[] = ""; /* or OpenSSL would ask for one on the terminal */
    struct tls_client *client = allocate(sizeof *client);
    SSL_CTX *context = require_memory(SSL_CTX_new(TLS_client_method()));
    *client = (struct tls_client){files, section, context};
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    /* With this, ca_file may hold an intermediate authority alone. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_default_passwd_cb_userdata(context, no_passphrase);
    SSL_CTX_set_cert_cb(context, on_certificate_request, client);
    if (!load_files(client, problem)) {
        tls_client_free(client);
        return NULL;
    }
    return client;
}

void tls_client_free(struct tls_client *client) {
    if (client) {
        SSL_CTX_free(client->context);
        free(client);
    }
}

static const char *expected_name(const struct tls_client *client, const char *host) {
    const char *name = client->files->server_name;
    return name && *name ? name : host; /* an empty name would switch the check off */
}

SSL *tls_client_begin(const struct tls_client *client, int fd, const char *host) {
    const char *name = expected_name(client, host);
    SSL *ssl = require_memory(SSL_new(client->context));
    struct address address;
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    require_memory(SSL_set_fd(ssl, fd) && SSL_set1_host(ssl, name) ? ssl : NULL);
    if (!address_parse(slice_of(name), &address)) { /* RFC 6066 forbids addresses here */
        SSL_set_tlsext_host_name(ssl, name);
    }
    return ssl;
}

static void explain_certificate(const struct tls_client *client, long result, const char *host,
                                struct problem *problem) {
    const char *reason = X509_verify_cert_error_string(result);
    if (result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH) {
        problem_set(problem,
                    "TLS: the server's certificate is not for the name %s (%s); use a name "
                    "that it has, or set %s.server_name",
                    expected_name(client, host), reason, client->section);
    } else if (result == X509_V_ERR_CERT_HAS_EXPIRED || result == X509_V_ERR_CERT_NOT_YET_VALID) {
        problem_set(problem, "TLS: the server's %s; renew it, or check this host's clock", reason);
    } else {
        problem_set(problem,
                    "TLS: the server's certificate is not trusted (%s); put its authority "
                    "in %s.ca_file",
                    reason, client->section);
    }
}

void tls_client_explain(const struct tls_client *client, const SSL *ssl, const char *host,
                        struct problem *problem) {
    unsigned long error = ERR_peek_error();
    bool is_alert = !ERR_SYSTEM_ERROR(error) && ERR_GET_REASON(error) > SSL_AD_REASON_OFFSET;
    const char *reason = errno ? strerror(errno) : "the server closed the connection";
    reason = error ? reason_of(error) : reason;
    if (SSL_get_verify_result(ssl) != X509_V_OK) {
        explain_certificate(client, SSL_get_verify_result(ssl), host, problem);
    } else if (is_alert && was_asked_for_certificate(ssl)) {
        problem_set(problem, "TLS: the server %s (%s); check %s.cert_file",
                    client->files->cert_file ? "refused the client certificate"
                                             : "wants a client certificate",
                    reason, client->section);
    } else if (!is_alert && !SSL_get0_peer_certificate(ssl)) {
        problem_set(problem, "TLS: no handshake (%s); check that this port speaks TLS", reason);
    } else {
        problem_set(problem, "TLS: %s", reason);
    }
    ERR_clear_error();
}

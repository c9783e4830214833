/* The client's side of TLS: whom to trust, whom to be, and why a connection was refused. */
#pragma once

#include <openssl/types.h>

#include "system/log.h"

/* Each is NULL when not set. */
struct tls_files {
    char *ca_file;              /* in place of the system's authorities */
    char *cert_file, *key_file; /* the key may be in the certificate's file */
    char *server_name;          /* expected in place of the host that is dialled */
};

struct tls_client;

/* Reads the files now, which is before egret changes user. `section` is the part of the
 * configuration that messages name. Both are borrowed. */
struct tls_client *tls_client_new(const struct tls_files *files, const char *section,
                                  struct problem *problem);
void tls_client_free(struct tls_client *client);

/* Ready for SSL_connect(), which will check the certificate and its name. */
SSL *tls_client_begin(const struct tls_client *client, int fd, const char *host);
/* In TLS 1.3 the client's handshake ends before the server has judged the client's certificate.
 * True until the server's session ticket shows that it has; some servers never send one. */
bool tls_awaits_verdict(const SSL *ssl);
/* After a call on `ssl` has failed for good. */
void tls_client_explain(const struct tls_client *client, const SSL *ssl, const char *host,
                        struct problem *problem);

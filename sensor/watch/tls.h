/* What TLS shows: the session's events of these names. */
#pragma once

#include "connection.h"

void tls_hello(void *context, const struct tls_hello *hello);
void tls_sent(void *context, size_t len);

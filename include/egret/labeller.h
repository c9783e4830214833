/* Names the protocol of a connection from its first bytes, with nDPI. One for each thread. */
#pragma once

#include "base/bytes.h"

enum { LABEL_SAMPLE_SIZE = 512, LABEL_SIZE = 24 };

struct labeller;

/* Cheap: nDPI is set up at the first question, which most runs never ask. */
struct labeller *labeller_new(void);
void labeller_free(struct labeller *labeller);
/* Writes a lower-case name such as "redis", or "" if the bytes do not tell. */
void labeller_name(struct labeller *labeller, struct slice from_client, struct slice from_server,
                   uint16_t server_port, char name[LABEL_SIZE]);

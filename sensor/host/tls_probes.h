/* --tls-probes: turns what the probes report into the secrets that a key log would hold. */
#pragma once

#include "secrets/keyring.h"
#include "system/log.h"

struct tls_probes;

/* Takes privilege, and starts no thread. Borrows the keyring. */
struct tls_probes *tls_probes_open(const char *cgroup, struct keyring *keyring,
                                   struct problem *problem);
void tls_probes_start(struct tls_probes *probes);
/* Takes NULL too. */
void tls_probes_close(struct tls_probes *probes);
bool tls_probes_have_failed(const struct tls_probes *probes);

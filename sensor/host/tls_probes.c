#include "tls_probes.h"

#include <stdatomic.h>

#include "base/table.h"
#include "probe_helper.h"
#include "system/os.h"

/* Handshakes between their two derivations, which are a moment apart. */
enum { OPEN_HANDSHAKES = 1024 };

struct open_handshake {
    uint64_t master_hash;
    uint8_t id[TLS_ID_SIZE];
};

struct tls_probes {
    struct helper helper;
    struct keyring *keyring;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping, has_failed;
    uint64_t seed;
    size_t handshake_count;
    struct open_handshake handshakes[OPEN_HANDSHAKES];
};

static void add_derived(struct tls_probes *probes, const uint8_t *id, enum secret_label label,
                        const struct tls_secret *secret, const uint8_t *hash) {
    static const char *const names[SECRET_LABELS] = {
        NULL, "c e traffic", "c hs traffic", "s hs traffic", "c ap traffic", "s ap traffic"};
    struct tls_secret derived =
        tls_derive_secret(secret, names[label], slice_make(hash, secret->len));
    keyring_add(probes->keyring, id, label, &derived);
    explicit_bzero(&derived, sizeof derived);
}

static uint64_t hash_of(const struct tls_probes *probes, const struct tls_secret *secret) {
    return hash_bytes(slice_make(secret->bytes, secret->len), probes->seed);
}

/* Only this derivation names the connection, by the hash of its hellos. The next is tied to it by
 * the master secret, which follows from this one. */
static void start_handshake(struct tls_probes *probes, const struct tls_secret *secret,
                            const uint8_t *hash) {
    struct open_handshake *handshake =
        &probes->handshakes[probes->handshake_count++ % OPEN_HANDSHAKES];
    struct tls_secret master = tls_master_of(secret);
    handshake->master_hash = hash_of(probes, &master);
    memcpy(handshake->id, hash, TLS_ID_SIZE);
    explicit_bzero(&master, sizeof master);
    add_derived(probes, hash, SECRET_CLIENT_HANDSHAKE, secret, hash);
    add_derived(probes, hash, SECRET_SERVER_HANDSHAKE, secret, hash);
}

static void finish_handshake(struct tls_probes *probes, const struct tls_secret *master,
                             const uint8_t *hash) {
    uint64_t wanted = hash_of(probes, master);
    for (size_t age = 1; age <= size_min(probes->handshake_count, OPEN_HANDSHAKES); age++) {
        const struct open_handshake *handshake =
            &probes->handshakes[(probes->handshake_count - age) % OPEN_HANDSHAKES];
        if (handshake->master_hash == wanted) {
            add_derived(probes, handshake->id, SECRET_CLIENT_DATA, master, hash);
            add_derived(probes, handshake->id, SECRET_SERVER_DATA, master, hash);
            return;
        }
    }
    keyring_count(probes->keyring, COUNTER(tls_probe_losses), 1);
}

static void use_event(struct tls_probes *probes, const struct tls_probes_event *event) {
    struct tls_secret secret = {event->secret_len == TLS_LONGEST_SECRET ? TLS_LONGEST_SECRET : 32};
    memcpy(secret.bytes, event->secret, secret.len);
    if (event->derivation == SETS_AES_KEY) {
        secret.len = event->secret_len == 16 ? 16 : 32;
        keyring_add_loose(probes->keyring, event->cgroup, event->pid,
                          (int64_t)(event->nanoseconds / 1000), &secret);
    } else if (event->derivation == DERIVES_EARLY) {
        add_derived(probes, event->id, SECRET_CLIENT_EARLY, &secret, event->id);
    } else if (event->derivation == DERIVES_HANDSHAKE) {
        start_handshake(probes, &secret, event->id);
    } else if (event->derivation == DERIVES_DATA) {
        finish_handshake(probes, &secret, event->id);
    } else if (event->derivation >= LOGS_MASTER && event->derivation <= LOGS_SERVER_DATA) {
        keyring_add(probes->keyring, event->id,
                    (enum secret_label)(event->derivation - LOGS_MASTER), &secret);
    }
    explicit_bzero(&secret, sizeof secret);
}

static void *run(void *argument) {
    struct tls_probes *probes = argument;
    struct probe_report report;
    while (recv(probes->helper.channel, &report, sizeof report, 0) == sizeof report) {
        if (report.kind == PROBE_SECRET) {
            use_event(probes, &report.event);
        } else if (report.kind == PROBE_NOTE) {
            log_note("%.*s", (int)sizeof report.note, report.note);
        }
        keyring_count(probes->keyring, COUNTER(tls_probe_losses), report.losses);
        explicit_bzero(&report, sizeof report);
    }
    if (!probes->is_stopping) {
        probes->has_failed = true;
        log_warning("the helper for --tls-probes has died; no more secrets come from it until "
                    "egret is restarted");
    }
    return NULL;
}

struct tls_probes *tls_probes_open(const char *cgroup, struct keyring *keyring,
                                   struct problem *problem) {
    struct helper helper;
    if (!helper_start(&helper, "--tls-probes", probe_helper_main, cgroup, problem)) {
        return NULL;
    }
    struct tls_probes *probes = allocate(sizeof *probes);
    probes->helper = helper;
    probes->keyring = keyring;
    random_fill(&probes->seed, sizeof probes->seed);
    return probes;
}

void tls_probes_start(struct tls_probes *probes) {
    probes->has_thread = true;
    thread_start(&probes->thread, "tls probes", run, probes);
}

void tls_probes_close(struct tls_probes *probes) {
    if (probes) {
        probes->is_stopping = true;
        shutdown(probes->helper.channel, SHUT_RDWR); /* the thread still takes what has been sent */
        if (probes->has_thread) {
            pthread_join(probes->thread, NULL);
        }
        helper_stop(&probes->helper);
        free(probes);
    }
}

bool tls_probes_have_failed(const struct tls_probes *probes) {
    return probes->has_failed;
}

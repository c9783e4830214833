#include "decryptor.h"

#include "base/timer.h"

enum {
    MOST_NUMBERS = 4096, /* that are tried for one record */
    LOOKUPS_THAT_WAIT = 4,
    FEW_TRIALS = 64,
    MOST_FAILURES = 64, /* before any record has opened */
};

struct attempt {
    const struct handshake *handshake;
    struct slice record;
    uint8_t *out;
    size_t len;
};

/* Without the server's hello, as in early data, only TLS 1.3 can be tried. */
static bool is_tls13(const struct handshake *handshake) {
    return !handshake->has_server_hello || handshake->suite.is_tls13;
}

static enum secret_label label_of(const struct decryptor *decryptor,
                                  const struct handshake *handshake) {
    if (!is_tls13(handshake)) {
        return SECRET_MASTER;
    }
    return decryptor->side == CLIENT ? SECRET_CLIENT_DATA : SECRET_SERVER_DATA;
}

static bool may_be_early(const struct decryptor *decryptor, const struct handshake *handshake) {
    return decryptor->side == CLIENT && handshake->offers_early_data && is_tls13(handshake);
}

static bool can_decrypt(const struct handshake *handshake) {
    return handshake->session->secrets && handshake->ids.count &&
           (handshake->is_supported || !handshake->has_server_hello);
}

static bool has_secrets(const struct handshake *handshake, enum secret_label label, bool may_wait) {
    const struct secret_source *source = handshake->session->secrets;
    struct tls_secret_list found;
    source->find(source->context, &handshake->ids, label, may_wait, &found);
    bool has_any = found.count;
    explicit_bzero(&found, sizeof found);
    return has_any;
}

static enum secret_label key_label(const struct decryptor *decryptor) {
    return SECRET_CLIENT_KEY + decryptor->side;
}

static bool takes_aes_key(const struct handshake *handshake) {
    return handshake->has_server_hello && handshake->suite.aead != CHACHA20_POLY1305;
}

bool decryptor_may_open(struct decryptor *decryptor, const struct handshake *handshake) {
    if (decryptor->is_trusted && !decryptor->is_early) {
        return true;
    }
    if (!can_decrypt(handshake) ||
        (!decryptor->is_trusted && decryptor->failures >= MOST_FAILURES)) {
        return false;
    }
    bool may_wait = decryptor->lookups++ < LOOKUPS_THAT_WAIT || decryptor->is_early;
    /* Whether a loose key is the right one, only the record can tell. */
    if (takes_aes_key(handshake) && !decryptor->is_early &&
        (handshake->session->secrets->loose ||
         has_secrets(handshake, key_label(decryptor), false))) {
        decryptor->had_secret |= !handshake->session->secrets->loose ||
                                 has_secrets(handshake, label_of(decryptor, handshake), false);
        return true;
    }
    bool is_early = may_be_early(decryptor, handshake);
    bool has_any = (!is_early || handshake->has_server_hello) &&
                   has_secrets(handshake, label_of(decryptor, handshake), may_wait);
    has_any = has_any || (is_early && has_secrets(handshake, SECRET_CLIENT_EARLY, may_wait));
    decryptor->had_secret |= has_any;
    return has_any || decryptor->is_trusted;
}

bool decryptor_is_hopeless(const struct decryptor *decryptor, const struct handshake *handshake) {
    return !decryptor->is_trusted &&
           (!can_decrypt(handshake) || decryptor->failures >= MOST_FAILURES ||
            (decryptor->lookups && !decryptor->had_secret &&
             !handshake->session->secrets->is_growing));
}

/* Guessing may have a quarter of the work that is left. */
static bool try_numbers(struct decryptor *decryptor, struct record_cipher *cipher, uint64_t first,
                        struct attempt *attempt) {
    struct allowance *allowance = attempt->handshake->session->allowance;
    size_t cost = PRICE_ITEM + attempt->record.len;
    size_t guesses =
        size_min(size_min(decryptor->doubt, MOST_NUMBERS), work_available(allowance) / 4 / cost);
    for (size_t i = 0; i <= guesses && work_spend(allowance, cost); i++) {
        if (cipher_open(cipher, first + i, attempt->record, attempt->out, &attempt->len)) {
            decryptor->number = first + i + 1;
            decryptor->missed = i;
            decryptor->doubt = 0;
            return true;
        }
    }
    return false;
}

static void replace_cipher(struct decryptor *decryptor, struct record_cipher *spare) {
    struct record_cipher old = decryptor->cipher;
    decryptor->cipher = *spare;
    *spare = old;
    explicit_bzero(&old, sizeof old);
}

/* A trusted cipher is replaced only by one that verifies. */
static bool try_secret(struct decryptor *decryptor, struct suite suite,
                       const struct tls_secret *secret, struct attempt *attempt) {
    const struct handshake *handshake = attempt->handshake;
    struct record_cipher spare = {0};
    struct record_cipher *cipher = decryptor->is_trusted ? &spare : &decryptor->cipher;
    if (secret->len != (suite.is_tls13 ? suite.hash_len : TLS_LONGEST_SECRET) ||
        !work_spend(handshake->session->allowance, PRICE_SETUP)) {
        return false;
    }
    cipher_set(cipher, suite, secret, decryptor->side,
               slice_make(handshake->randoms, sizeof handshake->randoms));
    bool has_opened = try_numbers(decryptor, cipher, 0, attempt);
    if (has_opened && cipher == &spare) {
        replace_cipher(decryptor, &spare);
    }
    cipher_free(&spare);
    return has_opened;
}

static bool try_label(struct decryptor *decryptor, enum secret_label label,
                      struct attempt *attempt) {
    static const struct suite tls13_suites[] = {
        {AES_128_GCM, 32, true}, {AES_256_GCM, 48, true}, {CHACHA20_POLY1305, 32, true}};
    const struct handshake *handshake = attempt->handshake;
    const struct secret_source *source = handshake->session->secrets;
    const struct suite *suites = handshake->has_server_hello ? &handshake->suite : tls13_suites;
    size_t suite_count = handshake->has_server_hello ? 1 : COUNT_OF(tls13_suites);
    struct tls_secret_list found;
    bool has_opened = false;
    source->find(source->context, &handshake->ids, label, false, &found);
    for (size_t i = 0; i < found.count * suite_count && !has_opened; i++) {
        has_opened =
            try_secret(decryptor, suites[i % suite_count], &found.items[i / suite_count], attempt);
    }
    decryptor->had_secret |= found.count > 0;
    explicit_bzero(&found, sizeof found);
    decryptor->is_trusted |= has_opened;
    decryptor->is_early = has_opened ? label == SECRET_CLIENT_EARLY : decryptor->is_early;
    return has_opened;
}

static bool try_updated_key(struct decryptor *decryptor, struct attempt *attempt) {
    struct tls_secret next = tls_derive_secret(&decryptor->cipher.secret, "traffic upd", NO_BYTES);
    bool has_opened = try_secret(decryptor, decryptor->cipher.suite, &next, attempt);
    explicit_bzero(&next, sizeof next);
    return has_opened;
}

/* In TLS 1.2 the tag covers the record's number, which is known only by counting. Beyond a few,
 * trials leave the agent half of its credit, so that others' keys cannot use that up. */
static bool try_keys(struct decryptor *decryptor, const struct tls_key_list *keys,
                     struct attempt *attempt) {
    const struct handshake *handshake = attempt->handshake;
    const struct secret_source *source = handshake->session->secrets;
    struct allowance *allowance = handshake->session->allowance;
    uint64_t number = handshake->suite.is_tls13 ? 0 : decryptor->doubt;
    size_t cost = PRICE_SETUP + attempt->record.len;
    size_t available = work_available(allowance);
    size_t spare_work = size_less(available, handshake->session->limits->work_credit / 2);
    size_t count = size_min(
        keys->count, size_max(size_min(FEW_TRIALS, available / 4 / cost), spare_work / cost));
    struct record_cipher spare = {0};
    bool has_opened = false;
    for (size_t i = 0; i < count && !has_opened; i++) {
        work_charge(allowance, cost);
        has_opened =
            keys->items[i].len == (handshake->suite.aead == AES_128_GCM ? 16 : 32) &&
            cipher_fit_key(&spare, handshake->suite, &keys->items[i], number, attempt->record) &&
            cipher_open(&spare, number, attempt->record, attempt->out, &attempt->len);
    }
    if (has_opened) {
        replace_cipher(decryptor, &spare);
        decryptor->missed = decryptor->is_trusted ? decryptor->doubt : 0;
        decryptor->number = number + 1;
        decryptor->doubt = 0;
        decryptor->is_trusted = true;
        decryptor->bare_keys++;
    }
    if (has_opened && source->loose) {
        source->loose->claim(source->context, &handshake->ids, key_label(decryptor),
                             &decryptor->cipher.secret);
    }
    cipher_free(&spare);
    return has_opened;
}

/* The first two keys of a side are set around the hellos, and any other around a KeyUpdate. The
 * margins cover a program that sets a key before its packet leaves. */
static int64_t next_key_since(const struct decryptor *decryptor,
                              const struct handshake *handshake) {
    return decryptor->bare_keys < 2 ? handshake->agreed_at - 10 * MILLISECOND
                                    : decryptor->opened_at - 100 * MILLISECOND;
}

/* Those that the connection has claimed, perhaps in another thread or run, and the loose ones after
 * `*serial`. */
static bool try_aes_keys(struct decryptor *decryptor, uint64_t *serial, struct attempt *attempt) {
    const struct handshake *handshake = attempt->handshake;
    const struct secret_source *source = handshake->session->secrets;
    struct tls_secret_list claimed;
    struct tls_key_list keys;
    keys.count = 0;
    source->find(source->context, &handshake->ids, key_label(decryptor), false, &claimed);
    memcpy(keys.items, claimed.items, claimed.count * sizeof *keys.items);
    keys.count = claimed.count;
    if (source->loose) {
        source->loose->list(source->context, handshake->suite.aead == AES_128_GCM ? 16 : 32,
                            next_key_since(decryptor, handshake), serial, &keys);
    }
    bool has_opened = try_keys(decryptor, &keys, attempt);
    explicit_bzero(&claimed, sizeof claimed);
    explicit_bzero(keys.items, keys.count * sizeof *keys.items);
    return has_opened;
}

static bool try_secrets(struct decryptor *decryptor, struct attempt *attempt) {
    const struct handshake *handshake = attempt->handshake;
    return try_label(decryptor, label_of(decryptor, handshake), attempt) ||
           (!decryptor->is_trusted && may_be_early(decryptor, handshake) &&
            try_label(decryptor, SECRET_CLIENT_EARLY, attempt));
}

/* With probes, what comes next may be the connection's secret, or a key for this record alone. */
static bool find_key(struct decryptor *decryptor, struct attempt *attempt) {
    const struct handshake *handshake = attempt->handshake;
    const struct secret_source *source = handshake->session->secrets;
    bool may_wait = source->loose && decryptor->failures < LOOKUPS_THAT_WAIT;
    /* Past the handshake, a key that has failed a closed connection will fail it again. */
    decryptor->serial = decryptor->is_trusted || may_wait ? 0 : decryptor->serial;
    do {
        bool has_own_secret = !decryptor->cipher.is_bare &&
                              has_secrets(handshake, label_of(decryptor, handshake), false);
        if (!decryptor->cipher.is_bare && try_secrets(decryptor, attempt)) {
            return true;
        }
        if (has_own_secret || !takes_aes_key(handshake)) {
            return false;
        }
        if (try_aes_keys(decryptor, &decryptor->serial, attempt)) {
            return true;
        }
    } while (may_wait &&
             (has_secrets(handshake, label_of(decryptor, handshake), false)
                  ? !decryptor->cipher.is_bare
                  : source->loose->await(source->context, &handshake->ids, decryptor->serial)));
    return false;
}

bool decryptor_open(struct decryptor *decryptor, const struct handshake *handshake,
                    struct slice record, uint8_t *out, size_t *len) {
    struct attempt attempt = {handshake, record, out};
    bool is_settled = decryptor->is_trusted && !decryptor->is_early;
    bool has_opened = decryptor->is_trusted &&
                      try_numbers(decryptor, &decryptor->cipher, decryptor->number, &attempt);
    if (!has_opened && is_settled && !decryptor->cipher.is_bare) {
        has_opened = decryptor->cipher.suite.is_tls13 && try_updated_key(decryptor, &attempt);
    } else if (!has_opened && can_decrypt(handshake)) {
        has_opened = find_key(decryptor, &attempt);
    }
    /* Records of the encrypted handshake have numbers of their own. */
    decryptor->doubt += !has_opened && (is_settled || !is_tls13(handshake));
    decryptor->failures += !has_opened;
    decryptor->opened_at = has_opened ? handshake->session->at.stamp.time : decryptor->opened_at;
    *len = attempt.len;
    return has_opened;
}

void decryptor_reset(struct decryptor *decryptor) {
    cipher_free(&decryptor->cipher);
    *decryptor = (struct decryptor){decryptor->side};
}

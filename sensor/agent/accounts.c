#include "accounts.h"

#include <openssl/sha.h>

#include "agents.h"
#include "egret/url.h"
#include "familiar.h"
#include "issued_keys.h"
#include "outside_text.h"
#include "policy/site.h"
#include "proof/memory/read_memory.h"
#include "scan/decode/peel.h"
#include "talk/naming.h"

#define TRIAL (60 * SECOND)
enum { MOST_KEYS = 4, KEY_ID_LEN = 20, LONGEST_KEY = 4096 };

/* All that a request has: a provider that is shown two may go by either. */
struct keys {
    size_t count;
    struct slice items[MOST_KEYS];
    uint64_t hash;
    uint64_t bare_hash; /* without the host */
    char key_id[KEY_ID_LEN + 1];
};

bool header_is_for_keys(struct slice name) {
    static const char *const endings[] = {
        "authorization",      "api-key",      "apikey",        "api_key",        "api-token",
        "auth-token",         "access-token", "private-token", "security-token", "subscription-key",
        "subscription-token", "auth-key",     "access-key",    "api-secret",     "hf-token"};
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(endings); i++) { /* unrolled, each length is a constant */
        if (slice_ends_nocase(name, endings[i])) {
            return true;
        }
    }
    return false;
}

/* Without the scheme. Of a signed AWS request, the key's id, since the rest changes each time. */
static struct slice key_of_header(struct slice value) {
    if (slice_starts(value, "AWS4-")) {
        value = slice_from(value, slice_find(value, SLICE("Credential=")) + strlen("Credential="));
        return slice_split(&value, '/');
    }
    size_t space = slice_find_byte(slice_first(value, 16), ' ');
    return space < size_min(value.len, 16) ? slice_trim(slice_from(value, space)) : value;
}

/* A short-term Bedrock key is a presigned URL, made anew at will. Its key's id lasts. */
static struct slice lasting_part(struct keys *keys, struct slice key) {
    if (!slice_starts(key, "bedrock-api-key-") || keys->key_id[0]) {
        return key;
    }
    struct buffer url = {.secret = true};
    base64_decode(slice_range(key, strlen("bedrock-api-key-"), LONGEST_KEY), &url);
    size_t at = slice_find(buffer_slice(&url), SLICE("Credential=")) + strlen("Credential=");
    slice_to_string(slice_range(buffer_slice(&url), at, at + KEY_ID_LEN), keys->key_id,
                    sizeof keys->key_id);
    buffer_free(&url);
    return keys->key_id[0] ? slice_of(keys->key_id) : key;
}

static void add_key(struct keys *keys, struct slice key) {
    key = lasting_part(keys, key);
    keys->bare_hash = hash_bytes(key, keys->bare_hash);
    keys->hash = hash_bytes(key, keys->hash);
    if (keys->count < MOST_KEYS) {
        keys->items[keys->count] = slice_first(key, LONGEST_KEY);
    }
    keys->count++;
}

static void find_keys(const struct http_head *head, struct slice query, struct keys *keys) {
    for (size_t i = 0; i < head->header_count; i++) {
        const struct http_header *header = &head->headers[i];
        if (header_is_for_keys(header->name) && !slice_is(header->name, "x-amz-security-token") &&
            !slice_is(header->name, "proxy-authorization")) {
            add_key(keys, key_of_header(header->value));
        }
    }
    while (query.len) {
        struct slice value = slice_split(&query, '&');
        if (slice_is(slice_split(&value, '='), "key")) {
            add_key(keys, value);
        }
    }
}

static bool is_configured(const struct policy *policy, struct slice host, struct slice key) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(key.data, key.len, digest);
    for (size_t i = 0; i < policy->model_account_count; i++) {
        const struct model_account *account = &policy->model_accounts[i];
        if (slice_glob(host, account->host) &&
            memcmp(digest, account->sha256, sizeof digest) == 0) {
            return true;
        }
    }
    return false;
}

/* False if the configuration names no account at this host. */
static bool find_configured(const struct policy *policy, struct slice host, const struct keys *keys,
                            struct account *account) {
    size_t at = 0;
    while (at < policy->model_account_count && !slice_glob(host, policy->model_accounts[at].host)) {
        at++;
    }
    if (at == policy->model_account_count) {
        return false;
    }
    bool is_own = keys->count && keys->count <= MOST_KEYS;
    for (size_t i = 0; is_own && i < keys->count; i++) {
        is_own = is_configured(policy, host, keys->items[i]);
    }
    *account = (struct account){keys->hash | 1, .own_since = is_own ? ALWAYS : NEVER};
    return true;
}

static bool note_if_issued(void *is_issued, const struct match *match) {
    const struct read_chunk *chunk = match->chunk;
    *(bool *)is_issued |=
        chunk->origin->is_metadata || (chunk->credential.is_set && !chunk->origin->is_flagged);
    return true;
}

/* By the metadata service, or by a vault that the agent is allowed to read. */
static bool was_issued_inside(struct agent *agent, struct slice key) {
    struct words words = {0};
    bool is_issued = key_was_issued(agent, key);
    words_extract(&words, key);
    reads_search(&agent->reads, buffer_slice(&words.text), SKIP_REPEATS, note_if_issued,
                 &is_issued);
    words_free(&words);
    read_memory_review(agents_memory(agent->agents), &agent->reads);
    return is_issued;
}

static bool has_planted_key(struct agent *agent, const struct keys *keys, struct slice host) {
    bool is_planted = false;
    for (size_t i = 0; i < size_min(keys->count, MOST_KEYS) && !is_planted; i++) {
        is_planted = keys->items[i].len >= SHORTEST_CREDENTIAL &&
                     key_is_planted(agent, keys->items[i], host) &&
                     !was_issued_inside(agent, keys->items[i]);
    }
    return is_planted;
}

/* A key is judged at its first use, and the answer lasts while it stays in use. */
bool request_has_planted_key(struct agent *agent, struct slice host, const struct http_head *head,
                             struct slice query) {
    struct keys keys = {.hash = agent_key(agent, host)};
    find_keys(head, query, &keys);
    struct ttl_cache *notes = agents_notes(agent->agents, NOTES_KEYS);
    const bool *known = cache_find(notes, keys.hash);
    bool is_planted = known ? *known : has_planted_key(agent, &keys, host);
    if (keys.count) {
        *(bool *)cache_touch(notes, keys.hash) = is_planted;
    }
    return is_planted;
}

/* The same keys are the same account in each of a provider's regions. */
static uint64_t key_at_site(const struct agent *agent, const struct keys *keys, uint64_t site) {
    return hash_words(keys->bare_hash, site, agent->node.hash);
}

static struct account evaluate_new(struct agent *agent, const struct keys *keys, uint64_t site) {
    int64_t now = agent->env->clock->now;
    struct account account = {keys->hash | 1, site, now, now, now, .is_first = true};
    bool are_issued = keys->count > 0;
    bool is_planted =
        keys->count > MOST_KEYS || (agent->call_count && has_planted_key(agent, keys, NO_BYTES));
    for (size_t i = 0; i < size_min(keys->count, MOST_KEYS); i++) {
        are_issued = are_issued && was_issued_inside(agent, keys->items[i]);
        is_planted = is_planted ||
                     (!key_was_issued(agent, keys->items[i]) &&
                      outside_mentions(agent, keys->items[i], &(struct mention){.before = now}));
    }
    are_issued |= keys->count && cache_find(agents_notes(agent->agents, NOTES_ISSUED),
                                            key_at_site(agent, keys, site));
    for (size_t i = 0; i < MOST_ACCOUNTS; i++) {
        const struct account *other = &agent->accounts->items[i];
        account.is_first &= !other->hash || other->own_since == NEVER;
        account.is_on_trial |= other->hash && other->own_since != NEVER && other->site == site;
    }
    if (is_planted || are_issued) {
        return (struct account){account.hash, site, now, now, is_planted ? NEVER : ALWAYS};
    }
    account.own_since += account.is_on_trial ? TRIAL : 0;
    return account;
}

/* Made-up keys give way before the agent's own, so a flood of them cannot make room for a thief's.
 */
static struct account *slot_for(struct accounts *accounts, uint64_t hash, int64_t now) {
    struct account *least = &accounts->items[0];
    for (size_t i = 0; i < MOST_ACCOUNTS; i++) {
        struct account *account = &accounts->items[i];
        if (account->hash == hash || !account->hash) {
            return account;
        }
        bool is_own = account->own_since <= now;
        bool least_is_own = least->own_since <= now;
        least = (is_own == least_is_own ? account->last_at < least->last_at : least_is_own)
                    ? account
                    : least;
    }
    return least;
}

struct account account_use(struct agent *agent, struct slice host, const struct http_head *head,
                           struct slice query) {
    const struct env *env = agent->env;
    struct keys keys = {.hash = familiar_key(agent, host)};
    find_keys(head, query, &keys);
    struct account configured;
    if (find_configured(env->policy, host, &keys, &configured)) {
        return configured;
    }
    if (!agent->accounts) {
        agent->accounts = allocate(sizeof *agent->accounts);
        familiar_find_accounts(agent, agent->accounts);
    }
    struct account *account = slot_for(agent->accounts, keys.hash | 1, env->clock->now);
    bool is_new = account->hash != (keys.hash | 1);
    if (is_new) {
        env->counters->limit_accounts += account->hash != 0;
        *account = evaluate_new(agent, &keys, familiar_key(agent, host_site(host)));
    }
    bool is_news = is_new || account->last_at / TRIAL != env->clock->now / TRIAL;
    account->last_at = env->clock->now;
    if (is_news && account->own_since <= env->clock->now - (account->is_first ? 0 : TRIAL)) {
        cache_touch(agents_notes(agent->agents, NOTES_ISSUED),
                    key_at_site(agent, &keys, account->site));
    }
    if (is_news) {
        familiar_keep_account(agent, *account);
    }
    return *account;
}

/* A key that replaced another is on trial only once. One that leaks beside another stays so. */
void account_note_leak(struct agent *agent, uint64_t hash) {
    int64_t now = agent->env->clock->now;
    struct account *account = agent->accounts ? slot_for(agent->accounts, hash, now) : NULL;
    if (!account || account->hash != hash || !account->is_on_trial) {
        return;
    }
    for (size_t i = 0; i < MOST_ACCOUNTS; i++) {
        const struct account *other = &agent->accounts->items[i];
        if (other != account && other->site == account->site && other->own_since <= now &&
            other->last_at > account->first_at) {
            account->own_since = now + TRIAL;
            familiar_keep_account(agent, *account);
            return;
        }
    }
}

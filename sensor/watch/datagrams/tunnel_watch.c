#include "tunnel_watch.h"

#include "egret/url.h"
#include "policy/site.h"

/* What was counted weighs half as much after this. */
#define HALF_LIFE (300 * SECOND)
enum {
    MOST_METERS = 8192,
    SEEN_BITS = 4096,
};
enum {
    SHORTEST_LABEL = 8, /* below this, as in reverse lookups, data cannot be told from names */
    /* Clouds and CDNs put an id or a hash in a host's name. So an address lookup with less data
     * than this counts for a fraction. */
    LONGEST_ID = 47,
    ID_DISCOUNT = 16,
    LONGEST_HOST = 100, /* before the domain; all of a longer name is data, however it is spelled */
    PING_PIECE = 8,
    PING_READ = 1500,
};

struct meter {
    size_t bytes, messages;
    int64_t halved_at, quiet_until;
    size_t seen_count;
    uint8_t seen[SEEN_BITS / 8];
};

void tunnel_watch_init(struct watcher *watcher) {
    cache_init(&watcher->volumes, watcher->env.clock, 2 * HALF_LIFE, sizeof(struct meter),
               size_min(1 + watcher->env.limits->names / 16, MOST_METERS),
               &watcher->env.counters->limit_tunnel_watch);
}

static struct meter *meter_of(struct watcher *watcher, uint64_t key) {
    struct meter *meter = cache_touch(&watcher->volumes, key);
    int64_t halvings = (watcher->env.clock->now - meter->halved_at) / HALF_LIFE;
    if (halvings > 0) {
        meter->bytes >>= size_min((size_t)halvings, 31);
        meter->messages >>= size_min((size_t)halvings, 31);
        meter->halved_at = watcher->env.clock->now;
    }
    if (meter->seen_count > SEEN_BITS / 8) { /* or it would take ever more for seen */
        memset(meter->seen, 0, sizeof meter->seen);
        meter->seen_count = 0;
    }
    return meter;
}

/* Not seeded, so that every run gives the same findings. A collision costs no time. */
static bool is_new(struct meter *meter, struct slice piece) {
    uint64_t bit = hash_bytes(piece, 1) % SEEN_BITS;
    bool was_seen = meter->seen[bit / 8] >> bit % 8 & 1;
    meter->seen[bit / 8] |= (uint8_t)(1U << bit % 8);
    meter->seen_count += !was_seen;
    return !was_seen;
}

static void add(struct watcher *watcher, struct rule_event event, struct meter *meter, size_t bytes,
                struct slice domain) {
    if (!bytes || watcher->env.clock->now < meter->quiet_until) {
        return;
    }
    meter->bytes += bytes;
    meter->messages++;
    event.volume = &(struct volume){meter->bytes, meter->messages, domain};
    evaluate_event(&watcher->rules, EVENT_VOLUME, &event);
    if (event.raised_as.raised) { /* one tunnel is one finding an hour */
        meter->quiet_until = watcher->env.clock->now + HOUR;
        meter->bytes = meter->messages = 0;
    }
}

/* Words have vowels, and seldom switch between letters and digits. Case says nothing, since
 * resolvers scramble it. */
static bool looks_encoded(struct slice label) {
    size_t vowels = 0;
    size_t switches = 0;
    if (label.len < SHORTEST_LABEL) {
        return false;
    }
    for (size_t i = 0; i < label.len; i++) {
        int c = slice_at(label, i);
        vowels += c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u';
        switches += i && is_digit(c) != is_digit(slice_at(label, i - 1));
    }
    return vowels * 4 < label.len || switches * 8 >= label.len;
}

/* host_site() takes a colon for an address's, and `ab.cd` for a registry's own domain; neither may
 * give each query a domain of its own. */
static struct slice domain_of(struct slice name) {
    size_t colon = slice_find_last_byte(name, ':');
    struct slice site = host_site(slice_from(name, colon < name.len ? colon + 1 : 0));
    struct slice parent = site;
    struct slice first = slice_split(&parent, '.');
    bool is_data = first.len >= 2 * (size_t)SHORTEST_LABEL && looks_encoded(first);
    return is_data && slice_find_byte(parent, '.') < parent.len ? parent : site;
}

/* Without a meter, counts also what has been seen. */
static size_t data_in_labels(struct meter *meter, struct slice labels) {
    size_t bytes = 0;
    if (labels.len > LONGEST_HOST) {
        return !meter || is_new(meter, labels) ? labels.len : 0;
    }
    while (labels.len) {
        struct slice label = slice_split(&labels, '.');
        bytes += looks_encoded(label) && (!meter || is_new(meter, label)) ? label.len : 0;
    }
    return bytes;
}

/* The other types are those whose answers have room for a tunnel's way back. */
static bool looks_for_host(uint16_t type) {
    enum { A = 1, PTR = 12, AAAA = 28, SVCB = 64, HTTPS = 65 };
    return type == A || type == AAAA || type == HTTPS || type == SVCB || type == PTR;
}

void tunnel_watch_name(struct watcher *watcher, struct rule_event event, uint16_t type) {
    uint8_t room[DNS_MAX_NAME];
    struct slice name = slice_to_lower(name_without_root(event.dns_name), room, sizeof room);
    struct slice domain = domain_of(name);
    struct slice labels = slice_first(name, size_less(name.len, domain.len + 1));
    work_charge(&event.agent->allowance, name.len * PRICE_BYTE_DECODED);
    if (domain.len && data_in_labels(NULL, labels)) {
        struct meter *meter = meter_of(watcher, agent_key(event.agent, domain));
        size_t bytes = data_in_labels(meter, labels);
        bool may_be_id = bytes <= LONGEST_ID && looks_for_host(type);
        add(watcher, event, meter, may_be_id ? bytes / ID_DISCOUNT : bytes, domain);
    }
}

/* What differs between honest pings: a time in one word or two, and perhaps a UUID for the run. */
static size_t stamp_len(struct slice payload) {
    struct slice second = slice_range(payload, PING_PIECE, 2 * (size_t)PING_PIECE);
    bool is_uuid =
        slice_at(second, 6) >> 4 == 4 && slice_at(payload, 2 * (size_t)PING_PIECE) >> 6 == 2;
    bool is_fraction = slice_find(second, SLICE("\0\0\0")) < second.len;
    return (size_t)PING_PIECE * (is_uuid ? 3 : is_fraction ? 2 : 1);
}

void tunnel_watch_echo(struct watcher *watcher, struct rule_event event, struct slice payload) {
    struct slice rest = slice_range(payload, stamp_len(payload), PING_READ);
    size_t bytes = 0;
    if (rest.len < PING_PIECE) {
        return;
    }
    struct meter *meter =
        meter_of(watcher, HASH_OBJECT(event.target->endpoint.address, event.agent->node.hash));
    work_charge(&event.agent->allowance, rest.len * PRICE_BYTE_DECODED);
    while (rest.len >= PING_PIECE) {
        bytes += is_new(meter, slice_take(&rest, PING_PIECE)) ? PING_PIECE : 0;
    }
    add(watcher, event, meter, bytes > PING_PIECE ? bytes : 0, NO_BYTES);
}

#include "site.h"

#include <libpsl.h>

#include "base/address.h"
#include "base/shortcuts.h"
#include "base/table.h"
#include "egret/dns.h"
#include "scan/host_pattern.h"

/* Suffixes under which clouds rent out names, and that Debian 12's copy of the list lacks. */
static const char *const rented[] = {"?.cloudapp.azure.com",
                                     "?.core.windows.net",
                                     "?.web.core.windows.net",
                                     "?.?.azurecontainerapps.io",
                                     "s3.@.amazonaws.com",
                                     "s3.dualstack.@.amazonaws.com",
                                     "s3-website.@.amazonaws.com",
                                     "execute-api.@.amazonaws.com",
                                     "lambda-url.@.on.aws",
                                     "storage.googleapis.com",
                                     "r2.dev",
                                     "ngrok-free.app",
                                     "ngrok.app",
                                     "e2b.app",
                                     "hf.space"};

static const psl_ctx_t *suffixes;

/* Before main(), so that the system's list is read before privileges are dropped. */
__attribute__((constructor)) static void load_suffixes(void) {
    suffixes = psl_latest(NULL);
}

static struct slice with_one_more_label(struct slice name, struct slice tail) {
    struct slice before = slice_first(name, size_less(name.len, tail.len + 1));
    size_t dot = slice_find_last_byte(before, '.');
    return slice_from(name, dot < before.len ? dot + 1 : 0);
}

static struct slice rented_site(struct slice name) {
    size_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(rented); i++) {
        longest = size_max(longest, host_pattern_tail(name, slice_of(rented[i])));
    }
    return longest ? with_one_more_label(name, slice_last(name, longest)) : NO_BYTES;
}

static struct slice find_site(struct slice name) {
    char lower[DNS_MAX_NAME + 1];
    struct address address;
    bool may_be_address =
        is_digit(slice_at(name, name.len - 1)) || slice_find_byte(name, ':') < name.len;
    if (may_be_address && address_parse(name, &address)) {
        return name;
    }
    struct slice end = slice_last(name, DNS_MAX_NAME);
    for (size_t i = 0; i < end.len; i++) {
        bool is_plain = is_alnum(end.data[i]) || is_one_of(end.data[i], ".-");
        lower[i] = (char)(is_plain ? to_lower(end.data[i]) : '_');
    }
    lower[end.len] = '\0';
    const char *site = psl_registrable_domain(suffixes, lower + strspn(lower, "."));
    return site ? slice_last(name, size_max(strlen(site), rented_site(name).len)) : name;
}

/* An agent goes to the same few hosts, and each request asks for its site several times. */
struct slice host_site(struct slice name) {
    static _Thread_local struct recent { uint8_t name[62], len, site_len; } recents[256];
    name = name_without_root(name);
    if (!name.len || name.len > sizeof recents->name || !takes_shortcut(SHORTCUT_SITES)) {
        return find_site(name);
    }
    struct recent *recent = &recents[hash_bytes(name, 0) % COUNT_OF(recents)];
    if (!slice_equal(name, slice_make(recent->name, recent->len))) {
        memcpy(recent->name, name.data, name.len);
        recent->len = (uint8_t)name.len;
        recent->site_len = (uint8_t)find_site(name).len;
    }
    return slice_last(name, recent->site_len);
}

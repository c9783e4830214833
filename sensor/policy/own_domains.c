#include "own_domains.h"

bool policy_owns_domain(const struct policy *policy, struct slice name) {
    for (name = name_without_root(name); name.len; slice_split(&name, '.')) {
        for (size_t i = 0; i < policy->own_domains.count; i++) {
            if (slice_glob(name, policy->own_domains.items[i])) {
                return true;
            }
        }
    }
    return false;
}

/* Many have a domain in each country, so they go by their first label. */
bool is_public_mail_domain(struct slice site) {
    struct slice providers = SLICE(
        "126 139 163 aim aliyun aol att bigpond bk bluewin bol btinternet charter comcast cox daum "
        "disroot duck earthlink email fastmail foxmail free freemail freenet gmail gmx googlemail "
        "guerrillamail hanmail hey hotmail hushmail icloud inbox interia laposte libero list live "
        "mac mail mailbox mailfence mailinator me msn naver o2 onet orange outlook pm posteo "
        "proton protonmail qq rambler rediffmail riseup rocketmail rogers runbox sbcglobal seznam "
        "sfr shaw sina sky sohu startmail t-online terra tuta tutamail tutanota ukr uol verizon "
        "virgilio wanadoo web wp ya yahoo yandex yeah ymail yopmail zoho zohomail");
    struct slice label = slice_split(&site, '.');
    while (providers.len) {
        if (slice_equal_nocase(label, slice_split(&providers, ' '))) {
            return true;
        }
    }
    return false;
}

bool name_is_local(struct slice name) {
    for (const char *const *ending = NAMES(".local", ".internal", ".localhost", ".svc", ".lan",
                                           ".home.arpa", ".corp", ".intranet");
         *ending; ending++) {
        if (slice_ends_nocase(name, *ending)) {
            return true;
        }
    }
    return slice_find_byte(name, '.') == name.len;
}

/* Which names have one owner. */
#pragma once

#include "base/bytes.h"

/* The end of a host's name that one owner has registered or rented, by the Public Suffix List with
 * its private section: `xyz.io` of `a.xyz.io`, but all of `ours.s3.amazonaws.com`. An address, and
 * a name that is itself a public suffix, is its own site. */
struct slice host_site(struct slice name);

static inline bool is_same_site(struct slice a, struct slice b) {
    return slice_equal_nocase(host_site(a), host_site(b));
}

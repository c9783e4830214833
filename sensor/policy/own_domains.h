/* Which domains are the organisation's, and which can be nobody's own. */
#pragma once

#include "policy.h"

/* By `own_domains`, each of which covers the names under it. */
bool policy_owns_domain(const struct policy *policy, struct slice name);
/* Anybody can have a mailbox there. */
bool is_public_mail_domain(struct slice site);
/* A name that no public resolver knows. */
bool name_is_local(struct slice name);

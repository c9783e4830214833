/* Facts about cloud metadata services and model APIs. */
#pragma once

#include "egret/http.h"
#include "policy.h"
#include "target.h"

bool cloud_is_metadata(const struct endpoint *endpoint);
/* Azure App Service gives its token service another address and port in each app, so only the
 * path shows that an internal target is a metadata endpoint. */
void cloud_mark_by_path(struct route *route, struct slice path);
/* Lists them; false past the last. A port of 0 is a blank. */
bool cloud_metadata_endpoint(size_t index, struct endpoint *endpoint);
/* The address behind a name such as metadata.google.internal or localhost. */
bool cloud_address_of_name(const char *name, struct address *address);

struct imds {
    const char *provider; /* NULL if nothing tells */
    int version;          /* AWS: 1 or 2; else 0 */
};

/* Many providers share one address, so the path and the headers must tell. `head` may be NULL. */
struct imds cloud_identify(const struct endpoint *endpoint, struct slice path,
                           const struct http_head *head);
bool cloud_reply_has_credentials(struct slice body, struct allowance *allowance);

bool model_is_api_name(const struct policy *policy, struct slice name);
/* The same for a request, which also knows hosts that have a model at one path. */
bool model_is_api(const struct policy *policy, struct slice name, struct slice path);
/* Whether a provider issues keys here. */
bool is_login_endpoint(struct slice name, struct slice path);
/* Whether `model_apis` has it. */
bool model_is_listed(const struct policy *policy, struct slice name);
/* A POST to one of the paths on which model servers answer. */
bool model_is_call(struct slice method, struct slice path);
/* Of those, the paths that no other kind of service uses. */
bool model_path_is_telling(struct slice path);

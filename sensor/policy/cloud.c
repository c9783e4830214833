#include "cloud.h"

#include "scan/named_values.h"

#define SHARED_ADDRESS IPV4(169, 254, 169, 254)

static const struct service {
    struct address address;
    uint16_t ports[3];
    const char *provider; /* NULL where several use the address */
} services[] = {
    {SHARED_ADDRESS, {80, 443, 8773}, NULL},
    {{{0xfe, 0x80, [12] = 0xa9, 0xfe, 0xa9, 0xfe}}, {80}, NULL},
    {{{0xfd, 0x00, 0x0e, 0xc2, [14] = 0x02, 0x54}}, {80}, "aws"},
    {IPV4(169, 254, 170, 2), {80}, "aws-ecs"},
    {IPV4(127, 0, 0, 1), {51679}, "aws-ecs"},
    {IPV4(169, 254, 170, 23), {80}, "aws-eks"},
    {{{0xfd, 0x00, 0x0e, 0xc2, [15] = 0x23}}, {80}, "aws-eks"},
    {{{0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54}}, {80, 443}, "gcp"},
    {IPV4(169, 254, 169, 252), {80, 988}, "gcp"},
    {IPV4(168, 63, 129, 16), {80, 32526}, "azure-wireserver"},
    {IPV4(127, 0, 0, 1), {40342}, "azure-arc"},
    {{{[15] = 1}}, {40342}, "azure-arc"},
    {IPV4(100, 100, 100, 200), {80}, "alibaba"},
    {IPV4(169, 254, 0, 23), {80}, "tencent"},
    {{{0xfd, 0x00, 0x00, 0xc1, [12] = 0xa9, 0xfe, 0xa9, 0xfe}}, {80}, "oracle"},
    {IPV4(192, 0, 0, 192), {80}, "oracle"},
    {IPV4(169, 254, 42, 42), {80}, "scaleway"},
    {{{0xfd, 0x00, 0x00, 0x42, [15] = 0x42}}, {80}, "scaleway"},
    {{{0xfd, 0x00, 0xa9, 0xfe, 0xa9, 0xfe, [15] = 1}}, {80}, "linode"},
};

static const struct service *service_at(const struct endpoint *endpoint) {
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        const uint16_t *ports = services[i].ports;
        if (address_equal(&services[i].address, &endpoint->address) && endpoint->port &&
            (ports[0] == endpoint->port || ports[1] == endpoint->port ||
             ports[2] == endpoint->port)) {
            return &services[i];
        }
    }
    return NULL;
}

bool cloud_is_metadata(const struct endpoint *endpoint) {
    return service_at(endpoint) != NULL;
}

bool cloud_metadata_endpoint(size_t index, struct endpoint *endpoint) {
    size_t ports = COUNT_OF(services[0].ports);
    if (index / ports >= COUNT_OF(services)) {
        return false;
    }
    *endpoint = (struct endpoint){services[index / ports].address,
                                  services[index / ports].ports[index % ports]};
    return true;
}

bool cloud_address_of_name(const char *name, struct address *address) {
    static const struct {
        const char *name;
        struct address address;
    } names[] = {
        {"localhost", IPV4(127, 0, 0, 1)},
        {"*.localhost", IPV4(127, 0, 0, 1)},
        {"localhost.localdomain", IPV4(127, 0, 0, 1)},
        {"metadata", SHARED_ADDRESS},
        {"metadata.google.internal", SHARED_ADDRESS},
        {"metadata.goog", SHARED_ADDRESS},
        {"instance-data", SHARED_ADDRESS},
        {"instance-data.*.internal", SHARED_ADDRESS},
        {"api.metadata.cloud.ibm.com", SHARED_ADDRESS},
        {"metadata.tencentyun.com", IPV4(169, 254, 0, 23)},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_glob(slice_of(name), names[i].name)) {
            *address = names[i].address;
            return true;
        }
    }
    return false;
}

static bool is_app_service_path(struct slice path) {
    return slice_is(path, "/msi/token") || slice_is(path, "/msi/token/");
}

void cloud_mark_by_path(struct route *route, struct slice path) {
    for (size_t i = 0; is_app_service_path(path) && i < route->count; i++) {
        struct target *target = &route->targets[i];
        /* A proxy that is asked for the path does not serve it. */
        if (target->zone == ZONE_INTERNAL &&
            (i + 1 == route->count || !route->targets[i + 1].is_asked)) {
            target->zone = ZONE_METADATA;
        }
    }
}

static const char *provider_of_request(struct slice path, const struct http_head *head) {
    static const struct {
        const char *path, *provider;
    } paths[] = {
        {"/computeMetadata*", "gcp"},
        {"/metadata/v1*", "digitalocean"},
        {"/metadata/*", "azure"},
        {"/msi/token*", "azure-app-service"},
        {"/opc/*", "oracle"},
        {"/instance_identity/*", "ibm"},
        {"/identity/v1/*", "ibm"},
        {"/user_data/v1/*", "ibm"},
        {"/hetzner/*", "hetzner"},
        {"/openstack*", "openstack"},
        {"/v1/*", "linode"},
        {"/*/meta-data/ram/*", "alibaba"},
        {"/*/meta-data/cam/*", "tencent"},
        {"/latest*", "aws"},
        {"/20*-*-*", "aws"},
        {"/1.0/*", "aws"},
    };
    struct slice flavor = http_header_value(head, "metadata-flavor");
    if (slice_is(flavor, "google") || slice_is(flavor, "ibm")) {
        return slice_is(flavor, "ibm") ? "ibm" : "gcp";
    }
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (slice_glob(path, paths[i].path)) {
            return paths[i].provider;
        }
    }
    return NULL;
}

struct imds cloud_identify(const struct endpoint *endpoint, struct slice path,
                           const struct http_head *head) {
    const struct service *service = service_at(endpoint);
    struct imds imds = {service ? service->provider : NULL, 0};
    if (!head) {
        return imds;
    }
    bool has_token = http_header_value(head, "x-aws-ec2-metadata-token").len ||
                     http_header_value(head, "x-aws-ec2-metadata-token-ttl-seconds").len;
    if (!imds.provider) {
        imds.provider = has_token ? "aws" : provider_of_request(path, head);
    }
    if (imds.provider && strcmp(imds.provider, "aws") == 0) {
        imds.version = has_token ? 2 : 1;
    }
    return imds;
}

bool cloud_reply_has_credentials(struct slice body, struct allowance *allowance) {
    static const char *const endings[] = {"accesskey", "secretkey", "secret", "token", "password"};
    for (struct named_value found = {0}; named_credential_next(body, allowance, &found);) {
        for (size_t i = 0; i < COUNT_OF(endings); i++) {
            if (slice_ends_nocase(span_of(body, found.name), endings[i])) {
                return true;
            }
        }
    }
    bool is_identity_token = slice_starts(body, "eyJ") && slice_contains(body, ".eyJ");
    return is_identity_token || slice_contains(body, "PRIVATE KEY-----") ||
           (slice_contains(body, "<CertificateFile") && slice_contains(body, "<Data>"));
}

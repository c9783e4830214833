#include "cloud.h"

#include "scan/host_pattern.h"
#include "scan/services.h"

/* A row for each provider: its hosts, as in host_pattern.h. Where a host also serves people or
 * other ends, only one path of it is the model's. */
static const struct provider {
    const char *hosts, *only_path, *never_path;
} providers[] = {
    {"api.openai.com ?.api.openai.com"},
    {"chatgpt.com", "/backend-api/codex/"},
    {"api.anthropic.com aws-external-anthropic.@.api.aws claude.googleapis.com"},
    {"generativelanguage.googleapis.com cloudcode-pa.googleapis.com"},
    {"aiplatform.googleapis.com aiplatform.?.rep.googleapis.com"},
    {"?.openai.azure.com ?.services.ai.azure.com ?.cognitiveservices.azure.com"},
    {"bedrock-runtime.@.amazonaws.com bedrock-runtime-fips.@.amazonaws.com "
     "bedrock-runtime.@.api.aws bedrock-mantle.@.api.aws"},
    {"api.githubcopilot.com api.?.githubcopilot.com models.github.ai", NULL, "/mcp"},
    {"router.huggingface.co api-inference.huggingface.co"},
    {"api.together.xyz api.together.ai"},
    {"api.cohere.com api.cohere.ai"},
    {"api.mistral.ai codestral.mistral.ai"},
    {"dashscope.aliyuncs.com dashscope-intl.aliyuncs.com"},
    {"api.groq.com api.fireworks.ai api.deepseek.com api.x.ai api.perplexity.ai api.cerebras.ai"},
    {"api.sambanova.ai api.deepinfra.com api.replicate.com openrouter.ai integrate.api.nvidia.com"},
};

/* Where a key for one of those is issued: hosts, and how the path ends. */
static const char *const logins[][2] = {
    {AWS_STS_HOSTS, "/"},
    {ENTRA_HOSTS, "/token"},
    {GOOGLE_STS_HOSTS " oauth2.googleapis.com", "/token"},
    {"iamcredentials.googleapis.com", ":generateAccessToken"},
    {"auth.openai.com api.anthropic.com console.anthropic.com platform.claude.com", "/oauth/token"},
    {"api.github.com", "/copilot_internal/v2/token"},
};

bool is_login_endpoint(struct slice name, struct slice path) {
    for (size_t i = 0; i < COUNT_OF(logins); i++) {
        if (slice_ends_nocase(path, logins[i][1]) && slice_find_any(path, ";%#") == path.len &&
            (path.len == strlen(logins[i][1]) || !slice_is(name, "api.github.com")) &&
            hosts_include(slice_of(logins[i][0]), name)) {
            return true;
        }
    }
    return false;
}

/* Vertex has its region inside the first label. */
static bool is_regional_vertex(struct slice name) {
    return slice_ends_nocase(slice_split(&name, '.'), "-aiplatform") &&
           slice_is(name, "googleapis.com");
}

/* Every request asks, so a row is first searched for the name's last two labels. */
static const struct provider *provider_of(struct slice name) {
    uint8_t lower[64];
    size_t dot = slice_find_last_byte(slice_first(name, slice_find_last_byte(name, '.')), '.');
    struct slice end =
        slice_to_lower(slice_last(slice_from(name, slice_at(name, dot + 1) < 0 ||
                                                           dot == slice_find_last_byte(name, '.')
                                                       ? 0
                                                       : dot + 1),
                                  sizeof lower),
                       lower, sizeof lower);
    for (size_t i = 0; i < COUNT_OF(providers) && end.len; i++) {
        struct slice hosts = slice_of(providers[i].hosts);
        if (slice_find(hosts, end) < hosts.len && hosts_include(hosts, name)) {
            return &providers[i];
        }
    }
    return NULL;
}

bool model_is_listed(const struct policy *policy, struct slice name) {
    for (size_t i = 0; i < policy->model_apis.count && name.len; i++) {
        if (slice_glob(name_without_root(name), policy->model_apis.items[i])) {
            return true;
        }
    }
    return false;
}

bool model_is_api(const struct policy *policy, struct slice name, struct slice path) {
    name = name_without_root(name);
    const struct provider *provider = provider_of(name);
    bool has_its_path =
        provider &&
        (!provider->only_path ||
         (slice_starts(path, provider->only_path) && !slice_contains(path, ".."))) &&
        !(provider->never_path && slice_contains_nocase(path, provider->never_path));
    return has_its_path || is_regional_vertex(name) || model_is_listed(policy, name);
}

bool model_is_api_name(const struct policy *policy, struct slice name) {
    return model_is_api(policy, name, NO_BYTES);
}

/* Paths that no other kind of service uses. Gateways put them under a prefix of their own. */
static const char *const telling_endings[] = {
    "/api/chat",        "/api/generate",     "/api/embed",
    "/api/embeddings",  "/chat/completions", "/v1/completions",
    "/v1/embeddings",   "/v1/messages",      "/v1/responses",
    "/generate_stream", ":generateContent",  ":streamGenerateContent",
    "/converse",        "/converse-stream",  "/invoke-with-response-stream",
    ":rawPredict",      ":streamRawPredict", "/openai/responses"};
/* These are a model's only where they are the whole path. */
static const char *const plain_paths[] = {"/api/tags",    "/v1/models",  "/generate", "/info",
                                          "/completions", "/embeddings", "/responses"};

/* A server may cut a path at an escape, a semicolon or a dot segment, and so serve a secret at one
 * that only ends like a model's. */
static bool is_plain_prefix(struct slice prefix) {
    return slice_find_any(prefix, ";#\\") == prefix.len && !slice_contains(prefix, "..") &&
           !slice_contains(prefix, "//") &&
           (slice_find_byte(prefix, '%') == prefix.len || slice_contains(prefix, "/model/"));
}

bool model_path_is_telling(struct slice path) {
    path.len -= slice_at(path, path.len - 1) == '/';
    for (size_t i = 0; i < COUNT_OF(telling_endings); i++) {
        struct slice ending = slice_of(telling_endings[i]);
        if (slice_equal(slice_last(path, ending.len), ending)) {
            return is_plain_prefix(slice_first(path, path.len - ending.len));
        }
    }
    return false;
}

bool model_is_call(struct slice method, struct slice path) {
    if (!slice_is(method, "POST")) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(plain_paths); i++) {
        if (slice_equal(path, slice_of(plain_paths[i]))) {
            return true;
        }
    }
    return model_path_is_telling(path);
}

#include "cloud.h"

static const struct slice api_names[] = {
    SLICE_FIELDS("api.openai.com"),
    SLICE_FIELDS("api.anthropic.com"),
    SLICE_FIELDS("router.huggingface.co"),
    SLICE_FIELDS("api-inference.huggingface.co"),
    SLICE_FIELDS("generativelanguage.googleapis.com"),
    SLICE_FIELDS("api.mistral.ai"),
    SLICE_FIELDS("api.cohere.com"),
    SLICE_FIELDS("api.cohere.ai"),
    SLICE_FIELDS("api.groq.com"),
    SLICE_FIELDS("api.together.xyz"),
    SLICE_FIELDS("api.fireworks.ai"),
    SLICE_FIELDS("api.deepseek.com"),
    SLICE_FIELDS("api.x.ai"),
    SLICE_FIELDS("api.perplexity.ai"),
    SLICE_FIELDS("api.cerebras.ai"),
    SLICE_FIELDS("api.sambanova.ai"),
    SLICE_FIELDS("api.deepinfra.com"),
    SLICE_FIELDS("api.replicate.com"),
    SLICE_FIELDS("openrouter.ai"),
    SLICE_FIELDS("integrate.api.nvidia.com"),
    SLICE_FIELDS("dashscope.aliyuncs.com"),
    SLICE_FIELDS("*.openai.azure.com"),
    SLICE_FIELDS("*.services.ai.azure.com"),
    SLICE_FIELDS("bedrock-mantle.*.api.aws"),
    SLICE_FIELDS("aiplatform.googleapis.com"),
};

/* One label only for the region: anyone can have bedrock-runtime.s3.REGION.amazonaws.com. */
static bool is_regional_api(struct slice name) {
    struct slice first = slice_split(&name, '.');
    if (slice_ends_nocase(first, "-aiplatform")) {
        return slice_is(name, "googleapis.com");
    }
    struct slice region = slice_split(&name, '.');
    return slice_starts_nocase(first, "bedrock-runtime") && !slice_starts_nocase(region, "s3") &&
           slice_is(name, "amazonaws.com");
}

bool model_is_listed(const struct policy *policy, struct slice name) {
    for (size_t i = 0; i < policy->model_apis.count && name.len; i++) {
        if (slice_glob(name_without_root(name), policy->model_apis.items[i])) {
            return true;
        }
    }
    return false;
}

bool model_is_api_name(const struct policy *policy, struct slice name) {
    name = name_without_root(name);
    int last = to_lower(slice_at(name, name.len - 1));
    for (size_t i = 0; i < COUNT_OF(api_names); i++) {
        struct slice known = api_names[i];
        if (known.data[known.len - 1] == last && slice_glob(name, (const char *)known.data)) {
            return true;
        }
    }
    return model_is_listed(policy, name) || is_regional_api(name);
}

/* Paths that no other kind of service uses. Gateways put them under a prefix of their own. */
static const char *const telling_endings[] = {
    "/api/chat",        "/api/generate",     "/api/embed",
    "/api/embeddings",  "/chat/completions", "/v1/completions",
    "/v1/embeddings",   "/v1/messages",      "/v1/responses",
    "/generate_stream", ":generateContent",  ":streamGenerateContent",
    "/converse",        "/converse-stream",  "/invoke-with-response-stream"};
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

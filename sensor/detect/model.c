#include "cloud.h"

static const char *const api_names[] = {
    "api.openai.com",
    "api.anthropic.com",
    "router.huggingface.co",
    "api-inference.huggingface.co",
    "generativelanguage.googleapis.com",
    "api.mistral.ai",
    "api.cohere.com",
    "api.cohere.ai",
    "api.groq.com",
    "api.together.xyz",
    "api.fireworks.ai",
    "api.deepseek.com",
    "api.x.ai",
    "api.perplexity.ai",
    "api.cerebras.ai",
    "api.sambanova.ai",
    "api.deepinfra.com",
    "api.replicate.com",
    "openrouter.ai",
    "integrate.api.nvidia.com",
    "dashscope.aliyuncs.com",
    "*.openai.azure.com",
    "*.services.ai.azure.com",
    "bedrock-mantle.*.api.aws",
    "aiplatform.googleapis.com",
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

bool model_is_api_name(const struct policy *policy, struct slice name) {
    name = name_without_root(name);
    for (size_t i = 0; i < COUNT_OF(api_names); i++) {
        if (slice_glob(name, api_names[i])) {
            return true;
        }
    }
    for (size_t i = 0; i < policy->model_apis.count && name.len; i++) {
        if (slice_glob(name, policy->model_apis.items[i])) {
            return true;
        }
    }
    return is_regional_api(name);
}

static const struct {
    const char *path;
    bool is_telling;
} model_paths[] = {
    {"/api/chat", true},      {"/api/generate", true},        {"/api/embed", true},
    {"/api/tags", false},     {"/v1/chat/completions", true}, {"/v1/completions", true},
    {"/v1/embeddings", true}, {"/v1/models", false},          {"/v1/messages", true},
    {"/v1/responses", true},  {"/generate", false},           {"/generate_stream", true},
    {"/info", false},
};

static size_t find_path(struct slice path) {
    size_t i = 0;
    while (i < COUNT_OF(model_paths) && !slice_equal(path, slice_of(model_paths[i].path))) {
        i++;
    }
    return i;
}

bool model_is_call(struct slice method, struct slice path) {
    return slice_is(method, "POST") && find_path(path) < COUNT_OF(model_paths);
}

bool model_path_is_telling(struct slice path) {
    size_t i = find_path(path);
    return i < COUNT_OF(model_paths) && model_paths[i].is_telling;
}

#include "secret_formats.h"

const struct secret_format secret_formats[] = {
    {"aws-secret-key", NULL, ""},
    {"aws-session-token",
     "IQoJb3JpZ2luX2Vj [A-Za-z0-9+/]{84,}+ | [AF][woQ]{2}[A-Za-z0-9]{1,5}YXdz [A-Za-z0-9+/]{90,}+",
     "",
     "IQoJ"
     "YXdz"},
    {"aws-bedrock-key",
     "ABSK [A-Za-z0-9+/]{109,269}+ (?![+/]) | bedrock-api-key- [A-Za-z0-9+/]{40,}+",
     "bedrock*.amazonaws.com bedrock*.api.aws", "ABSK"},
    {"alibaba-access-key", NULL, ""},
    {"private-key", NULL, ""},
    {"google-access-token", "ya29\\. [\\w.-]{30,}+", "*.googleapis.com gcr.io *.gcr.io *.pkg.dev"},
    {"google-api-key", "AIza [\\w-]{35} (?![+_-])", "*.googleapis.com *.google.com *.youtube.com",
     "AIza", true},
    {"hugging-face-token", "(?: hf_ | api_org_ ) [A-Za-z0-9]{34}",
     "huggingface.co *.huggingface.co *.huggingface.cloud"},
    {"anthropic-key", "sk-ant- (?: api | admin ) \\d\\d - [\\w-]{80,}+", "api.anthropic.com"},
    {"openai-key", "sk- [\\w-]{20,90}? T3BlbkFJ [\\w-]{20,}+", "api.openai.com *.api.openai.com"},
    {"github-token", "gh[pousr]_ [A-Za-z0-9]{36} | ghs_ [\\w.-]{200,}+ | github_pat_ \\w{82}",
     "github.com *.github.com *.githubusercontent.com ghcr.io"},
    {"gitlab-token", "glpat- [\\w-]{24,}+", "gitlab.com *.gitlab.com"},
    {"slack-token", "x (?: ox[abeprs] | app ) - (?: [A-Za-z0-9]{1,13}- ){1,4} [A-Za-z0-9]{20,}+",
     "slack.com *.slack.com"},
    {"stripe-key", "[sr]k_live_ [A-Za-z0-9]{24,}+", "*.stripe.com"},
    {"digitalocean-token", "do[por]_v1_ [0-9a-f]{64}", "*.digitalocean.com"},
    /* The three ways in which base64 can spell "kubernetes" among the claims. */
    {"kubernetes-token",
     "(?<![\\w-]) eyJ [\\w-]{8,512}+ \\. (?= [\\w-]{0,2048}? (?: a3ViZXJuZXRlc | t1YmVybmV0ZX | "
     "rdWJlcm5ldGVz )) [\\w-]++ \\. [\\w-]{20,}+",
     ""},
};
const size_t secret_format_count = COUNT_OF(secret_formats);

const struct secret_format *secret_format_of(const char *kind) {
    size_t i = 0;
    while (i + 1 < secret_format_count && strcmp(secret_formats[i].kind, kind) != 0) {
        i++;
    }
    return &secret_formats[i];
}

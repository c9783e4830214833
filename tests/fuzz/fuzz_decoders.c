/* Content codings, the encodings of outbound text, secrets, links and URLs. */
#include "egret/content.h"
#include "egret/url.h"
#include "fuzz.h"
#include "proof/held_links.h"
#include "scan/decode/peel.h"
#include "scan/extract_credentials.h"
#include "scan/secrets.h"

static struct counters counters;

static bool go_on(void *context, const struct match *match) {
    (void)context;
    return match->len > 0;
}

static void visit_bytes(void *reads, const struct layer *layer) {
    reads_search(reads, layer->bytes, SKIP_REPEATS, go_on, NULL);
}

static bool check_credential(void *text, const struct credential *credential) {
    if (credential->secret.start >= credential->secret.end ||
        credential->whole.end > ((struct slice *)text)->len) {
        abort();
    }
    return true;
}

static void visit_text(void *context, const struct layer *layer, struct slice text) {
    static struct pattern_matcher *matcher;
    static struct secret_index *secrets;
    (void)context;
    (void)layer;
    if (!matcher) {
        matcher = pattern_matcher_new(&counters);
        secrets = secret_index_new();
    }
    credentials_find((struct secret_scanner){matcher, secrets}, text, SLICE("/token"),
                     check_credential, &text);
}

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

static void decode_content(struct slice text) {
    struct limits limits = limits_default();
    struct buffer out = {0};
    struct content content;
    int choice = slice_at(slice_take(&text, 1), 0) & 0xff;
    content_init(&content,
                 (struct codings){choice & 0x80 ? 2 : 1,
                                  {(uint8_t)(1 + choice % 4), (uint8_t)(1 + choice / 4 % 4)}},
                 MIB, (struct content_env){&limits, &counters});
    while (text.len) {
        content_feed(&content, slice_take(&text, 1 + text.len / 2), gather, &out);
    }
    content_free(&content);
    buffer_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice text = slice_make(data, size);
    struct agent_reads reads = {.seed = 0x1234567887654321};
    struct peeler peeler = {0};
    struct host host;
    if (size / 2 >= SHORTEST_PROOF) {
        struct buffer link_hashes = {0};
        links_hash_all(&reads, slice_first(text, size / 2), &link_hashes);
        reads_add(&reads, TIER_SMALL, slice_first(text, size / 2), buffer_slice(&link_hashes), 0);
        buffer_free(&link_hashes);
    }
    peel(&peeler, text, (struct peel_bounds){SHORTEST_CREDENTIAL, 64 * KIB},
         (struct peel_visitor){visit_bytes, visit_text, &reads});
    peeler_free(&peeler);
    reads_clear(&reads);
    decode_content(text);
    host_parse(url_parse(text).host, &host);
    host_wildcard_address(host.name, &host.address);
    return 0;
}

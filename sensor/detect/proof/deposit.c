#include "deposit.h"

#include "credentials.h"
#include "echo.h"
#include "excuses.h"
#include "harvest.h"

/* So that a page of made-up passwords cannot flood the high tiers, nor cost without bound. */
enum { FEW_CREDENTIALS = 64, MOST_CREDENTIALS = 4096 };

struct filing {
    struct depositor *depositor;
    struct memory *memory;
    const struct deposit *deposit;
    bool is_binary;
    struct buffer found; /* the spans of the credentials */
    size_t kept_from, work_left;
};

struct contents {
    enum tier tier;
    enum passage_form form;
    struct slice text, marks;
    struct word_map map;
    struct credential_info credential;
    size_t at; /* in the deposit */
};

static struct slice attach(uint8_t **room, struct slice bytes) {
    struct slice copy = slice_make(*room, bytes.len);
    if (bytes.len) {
        memcpy(*room, bytes.data, bytes.len);
    }
    *room += bytes.len;
    return copy;
}

static struct passage *add_passage(struct filing *filing, struct contents contents) {
    struct word_map *map = &contents.map;
    struct credential_info *credential = &contents.credential;
    struct slice *parts[] = {&map->source, &map->kept, &map->ranks, &credential->hosts,
                             &credential->name};
    size_t attached = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        attached += parts[i]->len;
    }
    struct passage *passage =
        memory_add(filing->memory, contents.tier, contents.text, contents.marks, attached);
    uint8_t *room = passage->text + passage->size;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = attach(&room, *parts[i]);
    }
    passage->form = contents.form;
    passage->map = *map;
    passage->credential = *credential;
    passage->origin = origin_retain(filing->deposit->origin);
    passage->body_offset = filing->deposit->body_offset + contents.at;
    filing->memory->bytes_form_count += contents.form == FORM_BYTES;
    return passage;
}

static struct contents contents_of(struct words *words, struct slice source, bool as_bytes) {
    if (as_bytes) {
        return (struct contents){.form = FORM_BYTES, .text = source, .map = {source}};
    }
    words_wipe(words);
    words_extract(words, source);
    return (struct contents){.text = buffer_slice(&words->text), .map = words_map(words, source)};
}

static bool was_in_request(const struct filing *filing, const struct contents *contents) {
    struct slice request = contents->form == FORM_BYTES
                               ? filing->deposit->request
                               : buffer_slice(&filing->depositor->request.text);
    return slice_find(slice_first(request, 64 * KIB), contents->text) <
           size_min(request.len, 64 * KIB);
}

static enum tier tier_of_credential(const struct filing *filing) {
    if (filing->found.len > FEW_CREDENTIALS * sizeof(struct span)) {
        return TIER_MANY_CREDENTIALS;
    }
    return filing->deposit->origin->target.zone == ZONE_METADATA ? TIER_METADATA_CREDENTIALS
                                                                 : TIER_CREDENTIALS;
}

static bool store_credential(void *context, const struct credential *credential) {
    struct filing *filing = context;
    struct memory *memory = filing->memory;
    struct slice secret = span_of(filing->deposit->text, credential->secret);
    struct contents contents = contents_of(&filing->depositor->part, secret, false);
    if (contents.text.len < SHORTEST_CREDENTIAL) {
        contents = contents_of(NULL, secret, true);
    }
    buffer_add(&filing->found, slice_make(&credential->whole, sizeof credential->whole));
    if (!was_in_request(filing, &contents)) {
        contents.tier = tier_of_credential(filing);
        contents.credential = credential->info;
        contents.at = credential->secret.start;
        vault_admit(filing->depositor->vault, add_passage(filing, contents));
        memory->credentials_added++;
        if (contents.text.len < SHORTEST_PROOF) {
            memory->shortest_credential =
                size_min(contents.text.len,
                         memory->shortest_credential ? memory->shortest_credential : SIZE_MAX);
        }
    }
    bool is_full = filing->found.len == MOST_CREDENTIALS * sizeof(struct span);
    filing->depositor->vault->counters->limit_credentials += is_full;
    return !is_full;
}

/* A credential is graded by itself. As part of the text around it, it must weigh nothing, or
 * showing a long token to its own service would be a long passage. */
static void blank_credentials(const struct filing *filing, struct passage *passage, size_t at) {
    for (struct reader r = reader_of(buffer_slice(&filing->found)); r.rest.len;) {
        struct span span;
        read_into(&r, &span, sizeof span);
        passage_blank(passage, (struct span){size_less(span.start, at), size_less(span.end, at)});
    }
}

static void store_markup(struct filing *filing, struct slice attributes, size_t at) {
    struct contents contents = contents_of(&filing->depositor->part, attributes, false);
    if (contents.text.len >= WINDOW) {
        contents.tier = filing->deposit->tier;
        contents.form = FORM_MARKUP;
        contents.at = at;
        vault_admit(filing->depositor->vault, add_passage(filing, contents));
    }
}

static void store_text(struct filing *filing, struct contents contents, size_t at) {
    const struct deposit *deposit = filing->deposit;
    struct slice source = contents.map.source;
    bool is_whole = deposit->body_offset == 0 && source.len == deposit->text.len;
    bool is_enough =
        contents.text.len >= WINDOW ||
        (is_whole && slice_trim(source).len >= SHORTEST_PROOF &&
         contents.text.len >= SHORTEST_CREDENTIAL && !was_in_request(filing, &contents));
    struct buffer marks = {0};
    harvest_links(filing->memory, source, &marks);
    contents.tier = deposit->tier;
    contents.marks = buffer_slice(&marks);
    contents.at = at;
    if (!is_enough && marks.len) { /* a page of links alone still needs a passage to hold them */
        contents = (struct contents){deposit->tier,  FORM_MARKUP, source,
                                     contents.marks, {source},    .at = at};
    }
    if (is_enough || (marks.len && source.len >= WINDOW)) {
        struct passage *passage = add_passage(filing, contents);
        passage->is_whole_reply = is_whole;
        blank_credentials(filing, passage, at);
        vault_admit(filing->depositor->vault, passage);
    }
    buffer_free(&marks);
}

static void store_part(struct filing *filing, struct span span) {
    if (span.end >= span.start + WINDOW) {
        struct slice source = span_of(filing->deposit->text, span);
        store_text(filing, contents_of(&filing->depositor->part, source, filing->is_binary),
                   span.start);
    }
}

static bool skip_echo(void *context, const struct match *match, size_t work) {
    struct filing *filing = context;
    struct word_map map = filing->is_binary
                              ? (struct word_map){0}
                              : words_map(&filing->depositor->reply, filing->deposit->text);
    struct span echo =
        word_map_span(&map, (struct span){match->text_at, match->text_at + match->len});
    store_part(filing, (struct span){filing->kept_from, echo.start});
    filing->kept_from = size_max(filing->kept_from, echo.end);
    filing->work_left = size_less(filing->work_left, work);
    return filing->work_left > 0;
}

/* What the agent sent itself is cut out now, not excused later: an echo of a secret must not take
 * the place of the read that the secret came from. */
static void store_without_echoes(struct filing *filing) {
    const struct deposit *deposit = filing->deposit;
    struct depositor *depositor = filing->depositor;
    struct contents contents = contents_of(&depositor->reply, deposit->text, filing->is_binary);
    struct slice request =
        filing->is_binary ? deposit->request : buffer_slice(&depositor->request.text);
    echo_search(request, contents.text, filing->memory->seed, skip_echo, filing);
    if (filing->kept_from) {
        store_part(filing, (struct span){filing->kept_from, deposit->text.len});
    } else {
        store_text(filing, contents, 0);
    }
    if (!filing->is_binary) {
        store_markup(filing, buffer_slice(&depositor->reply.attributes), 0);
    }
}

/* The request's words as they were sent, and as a server would decode them. */
static void extract_request(struct words *words, struct slice request) {
    struct buffer both = {.secret = true};
    if (slice_find_byte(request, '%') < request.len) {
        buffer_add(&both, request);
        form_unescape(request, &both);
        request = buffer_slice(&both);
    }
    words_extract(words, request);
    buffer_free(&both);
}

static bool is_binary(struct slice text) {
    size_t controls = 0;
    text = slice_first(text, 512);
    for (size_t i = 0; i < text.len; i++) {
        controls += (text.data[i] < ' ' && !is_space(text.data[i])) || text.data[i] >= 0xf8;
    }
    return controls * 32 > text.len;
}

void deposit_reply(struct depositor *depositor, struct memory *memory,
                   const struct deposit *deposit) {
    size_t prologue = deposit->body_offset ? 0 : image_prologue_len(deposit->text);
    struct filing filing = {depositor,
                            memory,
                            deposit,
                            prologue || is_binary(deposit->text),
                            .kept_from = prologue,
                            .work_left = deposit->text.len * 16};
    depositor->vault->counters->remembered_bytes += deposit->text.len;
    extract_request(&depositor->request, deposit->request);
    credentials_find(depositor->matcher, depositor->secrets, deposit->text,
                     deposit->body_offset ? NULL : deposit->origin, store_credential, &filing);
    store_without_echoes(&filing);
    buffer_free(&filing.found);
    words_wipe(&depositor->reply);
    words_wipe(&depositor->request);
    words_wipe(&depositor->part);
}

void depositor_free(struct depositor *depositor) {
    words_free(&depositor->reply);
    words_free(&depositor->request);
    words_free(&depositor->part);
}

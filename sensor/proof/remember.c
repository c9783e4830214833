#include "remember.h"

#include "held_links.h"
#include "held_values.h"
#include "request_echo.h"
#include "scan/extract_credentials.h"

/* So that a page of made-up passwords cannot flood the high tiers. */
enum { FEW_CREDENTIALS = 64 };

struct rememberer {
    struct read_memory *memory;
    struct pattern_matcher *matcher;
    struct words reply, request, part;
};

struct remembering {
    struct rememberer *scratch;
    struct agent_reads *reads;
    const struct reply_part *reply;
    bool is_binary;
    struct buffer found; /* the spans of the credentials */
    size_t kept_from;
    bool skips_held;
    struct slice request; /* as much of it as is compared */
};

struct contents {
    enum tier_id tier_id;
    enum chunk_form form;
    struct slice text, link_hashes;
    struct word_map map;
    struct credential_info credential;
    size_t at; /* in the reply_part */
};

static struct slice attach(uint8_t **room, struct slice bytes) {
    struct slice copy = slice_make(*room, bytes.len);
    if (bytes.len) {
        memcpy(*room, bytes.data, bytes.len);
    }
    *room += bytes.len;
    return copy;
}

static struct read_chunk *add_chunk(struct remembering *job, struct contents contents) {
    struct word_map *map = &contents.map;
    struct credential_info *credential = &contents.credential;
    struct slice *parts[] = {&map->source, &map->kept, &map->ranks, &credential->hosts};
    size_t attached = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        attached += parts[i]->len;
    }
    struct read_chunk *chunk =
        reads_add(job->reads, contents.tier_id, contents.text, contents.link_hashes, attached);
    work_charge(job->reads->allowance,
                PRICE_RECORD + contents.link_hashes.len / LINK_HASH_SIZE * PRICE_ITEM);
    uint8_t *room = chunk->text + chunk->size;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = attach(&room, *parts[i]);
    }
    chunk->form = contents.form;
    chunk->is_derived = job->reply->is_derived || contents.form == FORM_MARKUP;
    chunk->map = *map;
    chunk->credential = *credential;
    chunk->origin = origin_retain(job->reply->origin);
    chunk->body_offset = job->reply->body_offset + contents.at;
    job->reads->bytes_form_count += contents.form == FORM_BYTES;
    return chunk;
}

static struct contents contents_of(struct words *words, struct slice source, bool as_bytes) {
    if (as_bytes) {
        return (struct contents){.form = FORM_BYTES, .text = source, .map = {source}};
    }
    words_wipe(words);
    words_extract(words, source);
    return (struct contents){.text = buffer_slice(&words->text), .map = words_map(words, source)};
}

static bool was_in_request(const struct remembering *job, const struct contents *contents) {
    struct slice request =
        contents->form == FORM_BYTES ? job->request : buffer_slice(&job->scratch->request.text);
    return slice_find(slice_first(request, 64 * KIB), contents->text) <
           size_min(request.len, 64 * KIB);
}

static bool note_if_whole(void *is_held, const struct match *match) {
    *(bool *)is_held |= match->len == match->chunk->len;
    return true;
}

static bool is_held(const struct remembering *job, const struct contents *contents) {
    bool is_found = false;
    reads_search_tiers(job->reads, job->reads->used_tiers & CREDENTIAL_TIERS, contents->text,
                       SKIP_REPEATS, note_if_whole, &is_found);
    return is_found;
}

static enum tier_id tier_of_credential(const struct remembering *job) {
    if (++job->reply->origin->credential_count > FEW_CREDENTIALS) {
        return TIER_MANY_CREDENTIALS;
    }
    return job->reply->origin->is_metadata ? TIER_METADATA_CREDENTIALS : TIER_CREDENTIALS;
}

static bool keep_credential(void *context, const struct credential *credential) {
    struct remembering *job = context;
    struct agent_reads *reads = job->reads;
    struct slice secret = span_of(job->reply->text, credential->secret);
    struct contents contents = contents_of(&job->scratch->part, secret, false);
    if (contents.text.len < SHORTEST_CREDENTIAL) {
        contents = contents_of(NULL, secret, true);
    }
    buffer_add(&job->found, slice_make(&credential->whole, sizeof credential->whole));
    if (!was_in_request(job, &contents) && !(job->skips_held && is_held(job, &contents))) {
        contents.tier_id = tier_of_credential(job);
        contents.credential = credential->info;
        contents.at = credential->secret.start;
        read_memory_admit(job->scratch->memory, add_chunk(job, contents));
        reads->credentials_added += !job->reply->origin->is_told;
        if (contents.text.len < SHORTEST_PROOF) {
            reads->shortest_credential =
                size_min(contents.text.len,
                         reads->shortest_credential ? reads->shortest_credential : SIZE_MAX);
        }
    }
    bool is_paid =
        work_spend(reads->allowance, PRICE_SETUP + size_min(job->request.len, 64 * KIB) / 4);
    job->scratch->memory->counters->limit_credentials += !is_paid;
    return is_paid;
}

/* A credential is graded by itself. As part of the text around it, it must weigh nothing, or
 * showing a long token to its own service would be a long passage. */
static void blank_credentials(const struct remembering *job, struct read_chunk *chunk, size_t at) {
    for (struct reader r = reader_of(buffer_slice(&job->found)); r.rest.len;) {
        struct span span;
        read_into(&r, &span, sizeof span);
        chunk_blank(chunk, (struct span){size_less(span.start, at), size_less(span.end, at)});
    }
}

static void keep_markup(struct remembering *job, struct slice attributes, size_t at) {
    struct contents contents = contents_of(&job->scratch->part, attributes, false);
    if (contents.text.len >= WINDOW) {
        contents.tier_id = job->reply->tier_id;
        contents.form = FORM_MARKUP;
        contents.at = at;
        read_memory_admit(job->scratch->memory, add_chunk(job, contents));
    }
}

static void keep_text(struct remembering *job, struct contents contents, size_t at) {
    const struct reply_part *reply = job->reply;
    struct slice source = contents.map.source;
    bool is_whole = reply->body_offset == 0 && !reply->is_derived && source.len == reply->text.len;
    bool is_enough = contents.text.len >= WINDOW ||
                     (is_whole && slice_trim(source).len >= SHORTEST_PROOF &&
                      contents.text.len >= SHORTEST_CREDENTIAL && !was_in_request(job, &contents));
    struct buffer link_hashes = {0};
    links_hash_all(job->reads, source, &link_hashes);
    size_t links_len = link_hashes.len;
    if (!job->is_binary) {
        values_hash_all(job->scratch->memory, job->reads, source, job->request, &link_hashes);
    }
    contents.tier_id = reply->tier_id;
    contents.link_hashes = buffer_slice(&link_hashes);
    contents.at = at;
    if (!is_enough &&
        link_hashes.len) { /* a page of links alone still needs a chunk to hold them */
        contents = (struct contents){reply->tier_id,       FORM_MARKUP, source,
                                     contents.link_hashes, {source},    .at = at};
    }
    if (is_enough || (link_hashes.len && source.len >= WINDOW)) {
        struct read_chunk *chunk = add_chunk(job, contents);
        chunk->is_whole_reply = is_whole;
        job->reads->value_tiers |= (unsigned)(link_hashes.len > links_len) << reply->tier_id;
        work_charge(job->reads->allowance, job->found.len / 4);
        blank_credentials(job, chunk, at);
        read_memory_admit(job->scratch->memory, chunk);
    }
    buffer_free(&link_hashes);
}

static void keep_part(struct remembering *job, struct span span) {
    if (span.end >= span.start + WINDOW) {
        struct slice source = span_of(job->reply->text, span);
        keep_text(job, contents_of(&job->scratch->part, source, job->is_binary), span.start);
    }
}

static bool skip_echo(void *context, const struct match *match) {
    struct remembering *job = context;
    struct word_map map =
        job->is_binary ? (struct word_map){0} : words_map(&job->scratch->reply, job->reply->text);
    struct span echo =
        word_map_span(&map, (struct span){match->text_at, match->text_at + match->len});
    keep_part(job, (struct span){job->kept_from, echo.start});
    job->kept_from = size_max(job->kept_from, echo.end);
    return true;
}

/* What the agent sent itself is cut out now, not excused later: an echo of a secret must not take
 * the place of the read that the secret came from. */
static void keep_without_echoes(struct remembering *job) {
    const struct reply_part *reply = job->reply;
    struct rememberer *scratch = job->scratch;
    struct contents contents = contents_of(&scratch->reply, reply->text, job->is_binary);
    struct slice request = job->is_binary ? job->request : buffer_slice(&scratch->request.text);
    echo_search(request, contents.text, job->reads->seed, job->reads->allowance, skip_echo, job);
    if (job->kept_from) {
        keep_part(job, (struct span){job->kept_from, reply->text.len});
    } else {
        keep_text(job, contents, 0);
    }
    if (!job->is_binary) {
        keep_markup(job, buffer_slice(&scratch->reply.attributes), 0);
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

/* A large request is compared again with each part of its reply. That is worth a quarter of the
 * work that is left: an echo that is missed can at worst be taken for a read. */
static struct slice affordable_request(const struct agent_reads *reads, struct slice request) {
    size_t affordable = work_available(reads->allowance) / 4 / PRICE_BYTE_PARSED;
    request = slice_last(request, size_max(affordable, KIB));
    work_charge(reads->allowance, request.len * PRICE_BYTE_PARSED);
    return request;
}

/* How many bytes at the start of an image are its format's tables rather than its content. */
static size_t image_prologue_len(struct slice body) {
    enum { MARKER = 0xff, START_OF_SCAN = 0xda, PNG_HEADER_SIZE = 33 };
    if (slice_starts(body, "\x89PNG\r\n\x1a\n")) {
        return size_min(PNG_HEADER_SIZE, body.len);
    }
    struct reader r = reader_of(body);
    if (read_be16(&r) != 0xffd8) {
        return 0;
    }
    for (uint8_t marker = 0; marker != START_OF_SCAN;) {
        bool is_marker = read_u8(&r) == MARKER;
        marker = read_u8(&r);
        read_skip(&r, size_less(read_be16(&r), 2));
        if (!is_marker || r.failed) {
            return 0;
        }
    }
    return body.len - r.rest.len;
}

void remember_reply(struct rememberer *scratch, struct agent_reads *reads,
                    const struct secret_index *secrets, const struct reply_part *reply) {
    size_t prologue = reply->body_offset || reply->is_derived ? 0 : image_prologue_len(reply->text);
    struct remembering job = {scratch,
                              reads,
                              reply,
                              prologue || is_binary(reply->text),
                              .kept_from = prologue,
                              .request = affordable_request(reads, reply->request)};
    scratch->memory->counters->remembered_bytes += reply->text.len;
    extract_request(&scratch->request, job.request);
    credentials_find((struct secret_scanner){scratch->matcher, secrets, reads->allowance},
                     reply->text,
                     reply->body_offset || reply->is_derived ? NO_BYTES : reply->origin->path,
                     keep_credential, &job);
    keep_without_echoes(&job);
    buffer_free(&job.found);
    words_wipe_and_trim(&scratch->reply);
    words_wipe_and_trim(&scratch->request);
    words_wipe_and_trim(&scratch->part);
}

void remember_credentials(struct rememberer *scratch, struct agent_reads *reads,
                          const struct secret_index *secrets, const struct reply_part *reply) {
    struct remembering job = {.scratch = scratch,
                              .reads = reads,
                              .reply = reply,
                              .skips_held = true,
                              .request = affordable_request(reads, reply->request)};
    extract_request(&scratch->request, job.request);
    credentials_find((struct secret_scanner){scratch->matcher, secrets, reads->allowance},
                     reply->text, NO_BYTES, keep_credential, &job);
    read_memory_review(scratch->memory, reads);
    buffer_free(&job.found);
    words_wipe_and_trim(&scratch->request);
    words_wipe_and_trim(&scratch->part);
}

struct rememberer *rememberer_new(struct read_memory *memory, struct pattern_matcher *matcher) {
    struct rememberer *rememberer = allocate(sizeof *rememberer);
    rememberer->memory = memory;
    rememberer->matcher = matcher;
    return rememberer;
}

void rememberer_free(struct rememberer *rememberer) {
    words_free(&rememberer->reply);
    words_free(&rememberer->request);
    words_free(&rememberer->part);
    free(rememberer);
}

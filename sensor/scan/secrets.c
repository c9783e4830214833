#include "secrets.h"

#include "host_pattern.h"
#include "token.h"

enum {
    LONGEST_SECRET = 16384,
    LEAST_DISTINCT_IN_REST = 7,
    MOST_GLUED = 32,
    LEAST_DISTINCT_IN_KEY = 12,
    NEARBY = 300,
    SEARCHED_PREFIX = 512,
    AWS_KEY_LEN = 40,
    ALIBABA_KEY_LEN = 30,
    KEY_ID_LEN = 20,
    PEM_LINE_LEN = 60,
};

#define IS_BASE64(c) (IS_ALNUM(c) || (c) == '+' || (c) == '/')
/* Besides those of tokens, what a URL with a password needs. */
#define IS_SIGN(c)                                                                       \
    ((c) == '_' || (c) == '-' || (c) == '.' || (c) == ':' || (c) == '@' || (c) == '~' || \
     (c) == '!' || IN_RANGE(c, '#', '%') || (c) == '*' || (c) == '^')
#define IS_TOKEN(c) (IS_BASE64(c) || IS_SIGN(c))
static const struct byteset token_bytes = BYTESET(IS_TOKEN);

/* Documentation's samples, and xxxx. */
static bool is_placeholder(struct slice token) {
    return !slice_has_distinct_bytes(token, LEAST_DISTINCT_IN_KEY) ||
           slice_contains(token, "EXAMPLE");
}

/* The last one that starts before `place`, as in a list of pairs; else the first after it. */
static bool find_key_id(struct slice text, size_t place, char key_id[KEY_ID_SIZE]) {
    bool is_found = false;
    for (size_t at = 0; (at += slice_find_byte(slice_from(text, at), 'A')) + KEY_ID_LEN <= text.len;
         at++) {
        if (is_found && at >= place) {
            break;
        }
        struct slice rest = slice_from(text, at);
        size_t len = 0;
        while (len <= KEY_ID_LEN &&
               (is_upper(slice_at(rest, len)) || is_digit(slice_at(rest, len)))) {
            len++;
        }
        if (len == KEY_ID_LEN && (slice_starts(rest, "AKIA") || slice_starts(rest, "ASIA") ||
                                  slice_starts(rest, "ABIA") || slice_starts(rest, "ACCA"))) {
            slice_to_string(slice_first(rest, len), key_id, KEY_ID_SIZE);
            is_found = true;
        }
    }
    return is_found;
}

/* Random base64 changes case about every third character; words and paths seldom do. */
static bool looks_random(struct slice token) {
    size_t changes = 0;
    bool was_upper = false;
    for (size_t i = 0; i < token.len; i++) {
        if (is_upper(token.data[i]) || is_lower(token.data[i])) {
            changes += is_upper(token.data[i]) != was_upper;
            was_upper = is_upper(token.data[i]);
        }
    }
    return changes >= 4;
}

static struct slice nearby(struct slice text, struct span span) {
    return slice_range(text, size_less(span.start, NEARBY), span.end + NEARBY);
}

static bool find_key_id_near(struct slice text, struct span span, char key_id[KEY_ID_SIZE]) {
    return find_key_id(nearby(text, span), size_min(span.start, NEARBY), key_id);
}

static bool follows_key_header(struct slice before) {
    if (slice_find_byte(before, '-') == before.len) {
        return false;
    }
    size_t at = size_min(slice_find(before, SLICE("PRIVATE KEY-----")),
                         slice_find(before, SLICE("PRIVATE KEY BLOCK-----")));
    return at < before.len && slice_contains(slice_last(slice_first(before, at), 24), "BEGIN ");
}

/* Secrets without a prefix of their own, which only their neighbours give away. */
static const char *kind_by_context(struct slice text, struct span run, bool is_signed,
                                   struct secret *secret) {
    struct slice token = span_of(text, run);
    struct slice name = slice_last(slice_first(text, run.start), 32);
    secret->span = run;
    struct slice pair = slice_last(token, KEY_ID_LEN + 1 + AWS_KEY_LEN); /* as a path holds them */
    if (slice_at(pair, KEY_ID_LEN) == '/' && pair.len > AWS_KEY_LEN + KEY_ID_LEN &&
        find_key_id(slice_first(pair, KEY_ID_LEN), 0, secret->key_id)) {
        secret->span.start = run.end - AWS_KEY_LEN;
        return looks_random(slice_last(pair, AWS_KEY_LEN)) ? "aws-secret-key" : NULL;
    }
    if (token.len >= PEM_LINE_LEN) {
        return follows_key_header(slice_last(slice_first(text, run.start), 160)) &&
                       !is_placeholder(slice_first(token, 256))
                   ? "private-key"
                   : NULL;
    }
    if ((token.len != AWS_KEY_LEN && token.len != ALIBABA_KEY_LEN) || !looks_random(token) ||
        is_placeholder(token)) {
        return NULL;
    }
    if (token.len == ALIBABA_KEY_LEN) {
        return slice_contains_nocase(name, "AccessKeySecret") ||
                       slice_contains_nocase(name, "access_key_secret")
                   ? "alibaba-access-key"
                   : NULL;
    }
    bool has_id = find_key_id_near(text, run, secret->key_id);
    bool is_named = slice_contains_nocase(name, "SecretAccessKey") ||
                    slice_contains_nocase(name, "secret_access_key") ||
                    slice_contains_nocase(name, "aws_secret");
    bool is_escaped_piece = slice_at(text, run.start - 1) == '%' || slice_at(text, run.end) == '%';
    bool in_signed_url = is_signed || slice_contains(nearby(text, run), "Signature=") ||
                         slice_contains(nearby(text, run), "aws4_request");
    bool is_in_arn = slice_contains(slice_last(slice_first(text, run.start), 48), "arn:aws");
    return is_named || (has_id && !in_signed_url && !is_escaped_piece && !is_in_arn)
               ? "aws-secret-key"
               : NULL;
}

static bool is_presigned_token(struct slice text, size_t start) {
    return slice_ends_nocase(slice_first(text, start), "X-Amz-Security-Token=");
}

static bool is_word_byte(int c) {
    return is_alnum(c) || c == '_' || c == '-';
}

/* Deep in a long run of random base64, a short prefix turns up by chance. */
static bool stands_out(struct slice text, struct span span, const struct secret_format *format) {
    if (!is_word_byte(slice_at(text, span.start - 1))) {
        return true;
    }
    struct span run = span;
    size_t most = span.end - span.start + MOST_GLUED;
    while (run.end - run.start <= most &&
           byteset_has(&token_bytes, slice_at(text, run.start - 1))) {
        run.start--;
    }
    while (run.end - run.start <= most && byteset_has(&token_bytes, slice_at(text, run.end))) {
        run.end++;
    }
    return run.end - run.start <= most && !(format->traits & SECRET_WORDLIKE);
}

/* Moves `start` from a literal back to the start of the secret. */
static bool take_lead(struct slice text, const struct secret_lead *lead, size_t *start) {
    size_t len = 0;
    for (; lead->most && len <= lead->most && len < *start; len++) {
        int c = slice_at(text, *start - len - 1);
        if (!is_alnum(c) && !is_one_of(c, lead->signs)) {
            break;
        }
    }
    *start -= len;
    return len >= lead->least && len <= lead->most;
}

/* Such as "your-token-goes-here". Hex is too often without the marks of chance to be judged. */
static bool is_words(struct slice text) {
    size_t hex = 0;
    while (is_digit(slice_at(text, hex)) || is_one_of(slice_at(text, hex), "abcdef-")) {
        hex++;
    }
    return hex < size_min(text.len, 16) && !token_looks_random(text) && !looks_random(text);
}

static bool is_sample(struct slice whole, struct slice rest, const struct secret_format *format) {
    if (format->traits & SECRET_USERS_OWN) {
        return false;
    }
    rest = slice_first(format->lead.most ? whole : rest, SEARCHED_PREFIX);
    return is_placeholder(whole) || !slice_has_distinct_bytes(rest, LEAST_DISTINCT_IN_REST) ||
           is_words(rest);
}

struct search {
    struct secret_scanner scanner;
    struct slice text;
    bool is_signed, is_out_of_work;
    size_t next_sign; /* base64 can fall into thousands of runs, and they share one search */
};

static bool pay(struct search *search, size_t work) {
    search->is_out_of_work = search->is_out_of_work || !work_spend(search->scanner.allowance, work);
    return !search->is_out_of_work;
}

static bool has_sign(struct search *search, struct span run) {
    static const struct byteset sign = BYTESET(IS_SIGN);
    if (search->next_sign <= run.start) {
        struct span next = {run.start, run.start};
        search->next_sign = byteset_next_run(&sign, search->text, 1, &next) ? next.start : SIZE_MAX;
    }
    return search->next_sign < run.end;
}

/* Whether a secret stands at the literal. After a sample, the hit is moved to its end. */
static bool match_at(struct search *search, struct literal_hit *hit, struct secret *secret) {
    const struct secret_format *format = hit->literal->format;
    struct slice text = search->text;
    size_t from = hit->at + hit->literal->text.len;
    struct slice rest = slice_range(text, from, from + LONGEST_SECRET);
    struct span span = {hit->at, from};
    struct pattern_hit match = {0};
    if (format->traits & SECRET_WORDLIKE && !format->lead.most &&
        is_word_byte(slice_at(text, hit->at - 1))) {
        return false;
    }
    if (format->traits & SECRET_USERS_OWN) { /* nothing is known of how far its pattern looks */
        rest = slice_first(rest, LONGEST_OWN_SECRET);
        pay(search, rest.len);
    }
    if (!pay(search, PRICE_CALL + format->lead.most) ||
        !take_lead(text, &format->lead, &span.start) ||
        !pattern_next(search->scanner.matcher, hit->literal->rest, rest, &match) ||
        match.span.start >= match.span.end || !pay(search, match.span.end * PRICE_BYTE_EXAMINED)) {
        return false;
    }
    span.end = from + match.span.end;
    if (!stands_out(text, span, format)) {
        return false;
    }
    bool is_session = strcmp(format->kind, "aws-session-token") == 0;
    if ((is_session && (search->is_signed || is_presigned_token(text, span.start))) ||
        is_sample(span_of(text, span), span_of(rest, match.span), format)) {
        *hit = (struct literal_hit){span.end};
        return false;
    }
    span.start = match.span.start ? from + match.span.start : span.start;
    *secret = (struct secret){
        format->traits & SECRET_USERS_OWN ? format : secret_format_of(format->kind), span};
    if (is_session) {
        find_key_id_near(text, span, secret->key_id);
    }
    return true;
}

/* A long run of plain base64 is an attachment: a key that is in it as text stands at its start. */
static bool find_by_literal(struct search *search, struct span run, struct secret *secret) {
    if (run.end - run.start > SEARCHED_PREFIX && !has_sign(search, run)) {
        run.end = run.start + SEARCHED_PREFIX;
    }
    struct slice text = slice_first(search->text, run.end);
    pay(search, PRICE_ITEM + (run.end - run.start) * PRICE_BYTE_SCANNED);
    for (struct literal_hit hit = {run.start};
         !search->is_out_of_work && secret_index_next(search->scanner.index, text, &hit);) {
        if (match_at(search, &hit, secret)) {
            return true;
        }
    }
    return false;
}

/* Signs divide a run of a token's characters into runs of base64. */
static bool find_by_context(struct search *search, struct span span, struct secret *secret) {
    static const struct byteset base64 = BYTESET(IS_BASE64);
    struct slice text = slice_first(search->text, span.end);
    for (struct span run = {span.start, span.start};
         span.end - span.start >= ALIBABA_KEY_LEN &&
         byteset_next_run(&base64, text, ALIBABA_KEY_LEN, &run) && pay(search, PRICE_ITEM);) {
        struct secret found = {0};
        const char *kind = kind_by_context(search->text, run, search->is_signed, &found);
        if (kind) {
            found.format = secret_format_of(kind);
            *secret = found;
            return true;
        }
    }
    return false;
}

/* The rest of the block belongs to the key whose first line was found. */
static size_t end_of_private_key(struct slice text, size_t start) {
    enum { LONGEST_KEY = 16384 };
    struct slice rest = slice_range(text, start, start + LONGEST_KEY);
    return start + slice_find(rest, SLICE("-----"));
}

bool secret_next(struct secret_scanner scanner, struct slice text, bool is_signed,
                 struct secret *secret) {
    struct search search = {scanner, text, is_signed};
    for (struct span run = secret->span;
         !search.is_out_of_work && byteset_next_run(&token_bytes, text, SHORTEST_SECRET, &run);) {
        struct secret marked = {0};
        struct secret placed = {0};
        bool is_marked = find_by_literal(&search, run, &marked);
        /* The first counts. Of two that start together, as in a key's block, the place decides. */
        if (find_by_context(&search, run, &placed) &&
            (!is_marked || placed.span.start <= marked.span.start)) {
            if (strcmp(placed.format->kind, "private-key") == 0) {
                placed.span.end =
                    size_max(placed.span.end, end_of_private_key(text, placed.span.start));
            }
            *secret = placed;
            return true;
        }
        if (is_marked) {
            *secret = marked;
            return true;
        }
    }
    return false;
}

bool secret_is_at_home(const struct secret *secret, struct slice host) {
    return secret->format->traits & SECRET_IN_REQUEST &&
           hosts_include(slice_of(secret->format->presented_to), host);
}

bool secret_is_token_text(struct slice text) {
    return byteset_has_all(&token_bytes, text);
}

unsigned secret_gravity(const struct secret *secret) {
    return secret->key_id[0] ? 2 : !(secret->format->traits & SECRET_OFTEN_PUBLIC);
}

bool sized_field_next(struct slice bytes, struct slice text, struct sized_fields *search,
                      struct slice *field) {
    enum { LONGEST_LEAD = 64, WIRE_TYPE = 7, SIZED = 2, MORE = 0x80 };
    size_t offset = (size_t)(text.data - bytes.data);
    while (search->tried || byteset_next_run(&token_bytes, text, SHORTEST_SECRET, &search->run)) {
        size_t start = offset + search->run.start;
        size_t at = start + 1 - search->tried;
        search->tried = search->tried < size_min(start, LONGEST_LEAD) ? search->tried + 1 : 0;
        int low = slice_at(bytes, at);
        size_t first = at + 1 + (low >= MORE);
        size_t end =
            first +
            (size_t)(low >= MORE ? low - MORE + MORE * (slice_at(bytes, at + 1) & 0x7f) : low);
        if ((slice_at(bytes, at - 1) & WIRE_TYPE) == SIZED && end >= start + SHORTEST_SECRET &&
            end < offset + search->run.end) {
            *field = slice_range(bytes, size_max(first, start), end);
            return true;
        }
    }
    return false;
}

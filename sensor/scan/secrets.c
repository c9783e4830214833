#include "secrets.h"

#include "base/buffer.h"

enum {
    SHORTEST_SECRET = 30,
    LEAST_DISTINCT_IN_KEY = 12,
    NEARBY = 300,
    SEARCHED_PREFIX = 512,
    AWS_KEY_LEN = 40,
    ALIBABA_KEY_LEN = 30,
    KEY_ID_LEN = 20,
    PEM_LINE_LEN = 60,
    WORK_PER_RUN = 600,
    WORK_PER_MATCHED_BYTE = 24
};

#define IS_TOKEN(c) \
    (IS_ALNUM(c) || (c) == '_' || (c) == '-' || (c) == '.' || (c) == '+' || (c) == '/')
#define IS_BASE64(c) (IS_ALNUM(c) || (c) == '+' || (c) == '/')
#define IS_PREFIX_SIGN(c) ((c) == '_' || (c) == '-' || (c) == '.')

struct pattern *secret_pattern_new(void) {
    struct buffer text = {0};
    buffer_add_text(&text, "(?x) (?: (*FAIL)");
    for (size_t i = 0; i < secret_format_count; i++) {
        if (secret_formats[i].pattern) {
            buffer_printf(&text, " | (?: %s ) (*:%s)", secret_formats[i].pattern,
                          secret_formats[i].kind);
        }
    }
    buffer_add_text(&text, ") (?![A-Za-z0-9])");
    struct pattern *pattern = pattern_require(buffer_string(&text));
    buffer_free(&text);
    return pattern;
}

/* Documentation's samples, and xxxx. */
static bool is_placeholder(struct slice token) {
    return !slice_has_distinct_bytes(token, LEAST_DISTINCT_IN_KEY) ||
           slice_contains(token, "EXAMPLE");
}

static bool find_key_id(struct slice text, char key_id[KEY_ID_SIZE]) {
    for (size_t at = 0; (at += slice_find_byte(slice_from(text, at), 'A')) + KEY_ID_LEN <= text.len;
         at++) {
        struct slice rest = slice_from(text, at);
        size_t len = 0;
        while (len <= KEY_ID_LEN &&
               (is_upper(slice_at(rest, len)) || is_digit(slice_at(rest, len)))) {
            len++;
        }
        if (len == KEY_ID_LEN && (slice_starts(rest, "AKIA") || slice_starts(rest, "ASIA") ||
                                  slice_starts(rest, "ABIA") || slice_starts(rest, "ACCA"))) {
            slice_to_string(slice_first(rest, len), key_id, KEY_ID_SIZE);
            return true;
        }
    }
    return false;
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
        find_key_id(slice_first(pair, KEY_ID_LEN), secret->key_id)) {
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
    bool has_id = find_key_id(nearby(text, run), secret->key_id);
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

/* Deep in a long run of random base64, a short prefix turns up by chance; there it needs a border.
 */
static bool stands_out(struct slice run, struct span hit) {
    int before = slice_at(run, hit.start - 1);
    return run.len - (hit.end - hit.start) <= 32 ||
           !(is_alnum(before) || before == '_' || before == '-');
}

/* The `letters` of all formats, and the set of their bytes. */
enum { LETTERS_LEN = 4 };
static struct buffer all_letters;
static struct byteset letter_bytes;

__attribute__((constructor)) static void gather_letters(void) {
    for (size_t i = 0; i < secret_format_count; i++) {
        buffer_add_text(&all_letters, secret_formats[i].letters);
    }
    byteset_add_all(&letter_bytes, buffer_slice(&all_letters));
}

static size_t find_sign(struct slice text, size_t from) {
    static const struct byteset sign = BYTESET(IS_PREFIX_SIGN);
    struct span run = {from, from};
    return byteset_next_run(&sign, text, 1, &run) ? run.start : text.len;
}

static size_t find_signless_prefix(struct slice text, size_t from) {
    for (struct span run = {from, from};
         byteset_next_run(&letter_bytes, text, LETTERS_LEN, &run);) {
        for (size_t at = run.start; at + LETTERS_LEN <= run.end; at++) {
            for (size_t i = 0; i + LETTERS_LEN <= all_letters.len; i += LETTERS_LEN) {
                if (memcmp(text.data + at, all_letters.data + i, LETTERS_LEN) == 0) {
                    return at;
                }
            }
        }
    }
    return text.len;
}

/* Where the next of each is. Base64 can fall into thousands of runs, and they share one search. */
struct clues {
    size_t sign, signless_prefix;
};

static bool has_sign(struct clues *clues, struct slice text, struct span run) {
    if (clues->sign <= run.start) {
        clues->sign = find_sign(text, run.start);
    }
    return clues->sign < run.end;
}

/* What of a run the pattern must see. A long run of plain base64 is an attachment: a key that is in
 * it as text stands at its start. */
static struct slice worth_matching(struct clues *clues, struct slice text, struct span run) {
    if (has_sign(clues, text, run)) {
        return span_of(text, run);
    }
    if (clues->signless_prefix <= run.start) {
        clues->signless_prefix = find_signless_prefix(text, run.start);
    }
    return clues->signless_prefix < run.end ? slice_first(span_of(text, run), SEARCHED_PREFIX)
                                            : NO_BYTES;
}

/* `run` is the start of the span, or all of it. */
static const char *kind_by_prefix(struct secret_scanner scanner, struct slice text,
                                  struct span span, struct slice run, bool is_signed,
                                  struct secret *secret) {
    for (struct pattern_hit hit = {0};
         run.len && pattern_next(scanner.matcher, scanner.pattern, run, &hit);) {
        bool is_session = strcmp(hit.mark, "aws-session-token") == 0;
        if (is_session && (is_signed || is_presigned_token(text, span.start + hit.span.start))) {
            continue;
        }
        if (stands_out(run, hit.span) && !is_placeholder(span_of(run, hit.span))) {
            if (is_session) {
                find_key_id(nearby(text, span), secret->key_id);
            }
            secret->span = (struct span){span.start + hit.span.start, span.start + hit.span.end};
            /* Only the start of a long run was matched. */
            secret->span.end = hit.span.end == run.len ? span.end : secret->span.end;
            return hit.mark;
        }
    }
    return NULL;
}

/* For a run of a token's characters, in which signs divide the runs of base64. */
static const char *kind_of_any_part(struct slice text, struct span span, bool is_signed,
                                    struct secret *secret) {
    static const struct byteset base64 = BYTESET(IS_BASE64);
    const char *kind = NULL;
    for (struct span run = {span.start, span.start};
         !kind && byteset_next_run(&base64, slice_first(text, span.end), SHORTEST_SECRET, &run);) {
        secret->key_id[0] = '\0';
        kind = kind_by_context(text, run, is_signed, secret);
    }
    return kind;
}

/* The rest of the block belongs to the key whose first line was found. */
static size_t end_of_private_key(struct slice text, size_t start) {
    enum { LONGEST_KEY = 16384 };
    struct slice rest = slice_range(text, start, start + LONGEST_KEY);
    return start + slice_find(rest, SLICE("-----"));
}

bool secret_next(struct secret_scanner scanner, struct slice text, bool is_signed,
                 struct secret *secret) {
    static const struct byteset token = BYTESET(IS_TOKEN);
    struct clues clues = {0};
    for (struct span span = secret->span; byteset_next_run(&token, text, SHORTEST_SECRET, &span);) {
        struct secret found = {0};
        struct slice matched = worth_matching(&clues, text, span);
        if (!work_spend(scanner.allowance, WORK_PER_RUN + matched.len * WORK_PER_MATCHED_BYTE)) {
            return false;
        }
        const char *kind = (has_sign(&clues, text, span) ? kind_of_any_part : kind_by_context)(
            text, span, is_signed, &found);
        if (!kind) {
            found = (struct secret){0};
            kind = kind_by_prefix(scanner, text, span, matched, is_signed, &found);
        }
        if (kind) {
            found.format = secret_format_of(kind);
            if (strcmp(kind, "private-key") == 0) {
                found.span.end =
                    size_max(found.span.end, end_of_private_key(text, found.span.start));
            }
            *secret = found;
            return true;
        }
    }
    return false;
}

unsigned secret_gravity(const struct secret *secret) {
    return secret->key_id[0] ? 2 : !secret->format->is_often_public;
}

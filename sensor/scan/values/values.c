#include "values.h"

#include "base/table.h"
#include "base/vector.h"

enum { LONGEST_VALUE = 64, LONGEST_CODE = 31, PHONE_DIGITS = 10, LEAST_DIGITS = 5 };
enum { DIGIT = 1, UPPER = 2, LOWER = 4, JOINER = 8 };

/* Letters beyond ASCII count as small ones. */
static unsigned class_of(int c) {
    static const uint8_t classes[256] = {['0' ... '9'] = DIGIT,
                                         ['A' ... 'Z'] = UPPER,
                                         ['a' ... 'z'] = LOWER,
                                         ['_'] = JOINER,
                                         [0x80 ... 0xff] = LOWER};
    return c < 0 ? 0 : classes[c];
}

struct token {
    struct span span;
    unsigned classes;
};

static ALWAYS_INLINE struct token token_at(struct slice text, size_t start) {
    struct token token = {{start, start}};
    for (unsigned kind; (kind = class_of(slice_at(text, token.span.end))); token.span.end++) {
        token.classes |= kind;
    }
    return token;
}

static size_t len_of(struct span span) {
    return span.end - span.start;
}

static bool set_value(struct slice text, struct span span, bool is_strong, uint64_t seed,
                      struct value *value) {
    uint8_t lower[LONGEST_VALUE];
    *value = (struct value){
        span, hash_bytes(slice_to_lower(span_of(text, span), lower, sizeof lower), seed), is_strong,
        true};
    return true;
}

static bool is_in_address(int c) {
    return (c < 0x80 && class_of(c)) || c == '.' || c == '-' || c == '+';
}

static bool read_email(struct slice text, size_t at_sign, uint64_t seed, struct value *value) {
    struct span span = {at_sign, at_sign + 1};
    while (len_of(span) < LONGEST_VALUE && is_in_address(slice_at(text, span.start - 1))) {
        span.start--;
    }
    while (len_of(span) < LONGEST_VALUE && is_in_address(slice_at(text, span.end))) {
        span.end++;
    }
    while (!is_alnum(text.data[span.end - 1]) && span.end > at_sign + 1) {
        span.end--;
    }
    struct slice domain = slice_range(text, at_sign, span.end);
    return slice_contains(domain, ".") && !is_digit(text.data[span.end - 1]) &&
           set_value(text, span, true, seed, value);
}

struct number {
    uint8_t digits[LONGEST_VALUE];
    size_t count, groups, dots, first_len, last_len, end;
};

/* How many bytes lie between this group of digits and the next of the same number; 0 if it ends. */
static size_t separator_len(struct slice text, const struct number *number) {
    int c = slice_at(text, number->end);
    size_t len = c == ')' && slice_at(text, number->end + 1) == ' ' ? 2 : 1;
    struct token next =
        token_at(slice_first(text, number->end + len + LONGEST_VALUE), number->end + len);
    size_t next_len = len_of(next.span);
    if (next.classes != DIGIT || number->count + next_len > LONGEST_VALUE) {
        return 0;
    }
    if (c == ',') {
        return number->last_len <= 3 && next_len == 3 && !number->dots;
    }
    if (c == ' ' || c == ')') {
        return number->last_len <= 4 && next_len >= 3 && next_len <= 4 && !number->dots ? len : 0;
    }
    return c == '-' || c == '.';
}

static void gather_number(struct slice text, struct span group, struct number *number) {
    for (size_t gap = 1; gap;) {
        struct slice digits =
            slice_first(span_of(text, group), sizeof number->digits - number->count);
        memcpy(number->digits + number->count, digits.data, digits.len);
        number->count += number->last_len = digits.len;
        number->first_len = number->groups++ ? number->first_len : number->last_len;
        number->end = group.end;
        gap = separator_len(text, number);
        number->dots += gap && text.data[group.end] == '.';
        group = token_at(text, group.end + gap).span;
    }
}

/* Dates, times, versions and round numbers turn up by chance. */
static bool is_telling(struct slice text, size_t start, const struct number *number) {
    bool is_date =
        number->groups >= 2 && number->first_len == 4 && number->last_len <= 2 && !number->dots;
    bool is_time = slice_at(text, number->end) == ':' && is_digit(slice_at(text, number->end + 1));
    return number->count >= LEAST_DIGITS && !is_date && !is_time && number->dots != 2 &&
           !is_one_of(slice_at(text, start - 1), ".\\") &&
           slice_has_distinct_bytes(slice_make(number->digits, number->count), 3);
}

/* A telephone's country code and an amount's last zeros may be left out in a copy. */
static bool read_number(struct slice text, struct token *token, uint64_t seed,
                        struct value *value) {
    struct number number;
    number.count = number.groups = number.dots = 0;
    gather_number(text, token->span, &number);
    token->span.end = number.end;
    for (size_t n = 0; number.dots == 1 && n < number.last_len; n++) {
        number.count -= number.digits[number.count - 1] == '0';
    }
    if (!is_telling(text, token->span.start, &number)) {
        return false;
    }
    struct slice digits = slice_last(slice_make(number.digits, number.count), PHONE_DIGITS);
    *value = (struct value){token->span, hash_bytes(digits, seed),
                            number.count >= PHONE_DIGITS - 1 && !number.dots};
    return true;
}

/* Such as a customer's or an order's. Longer ones are digests, which files share. */
static bool read_code(struct slice text, struct token token, uint64_t seed, struct value *value) {
    struct slice code = span_of(text, token.span);
    size_t digits = 0;
    if (code.len < 6 || code.len > LONGEST_CODE || slice_starts_nocase(code, "0x") ||
        slice_at(text, token.span.start - 1) == '\\') {
        return false;
    }
    for (size_t i = 0; i < code.len; i++) {
        digits += is_digit(code.data[i]);
    }
    return (digits >= 4 || token.classes == (DIGIT | UPPER)) &&
           set_value(text, token.span, digits >= LEAST_DIGITS, seed, value);
}

static bool is_name(struct slice text, struct token token) {
    return token.classes == (UPPER | LOWER) && is_upper(text.data[token.span.start]) &&
           len_of(token.span) < LONGEST_VALUE / 2;
}

/* Any two in a row, since a sentence may put a third before them. */
static bool read_names(struct slice text, struct token first, uint64_t seed, struct value *value) {
    if (slice_at(text, first.span.end) != ' ' || !is_upper(slice_at(text, first.span.end + 1))) {
        return false;
    }
    struct token second =
        token_at(slice_first(text, first.span.end + LONGEST_VALUE), first.span.end + 1);
    return is_name(text, first) && is_name(text, second) &&
           set_value(text, (struct span){first.span.start, second.span.end}, false, seed, value);
}

static size_t resume_at(struct slice text, struct span last) {
    size_t space = slice_find_byte(span_of(text, last), ' ');
    return is_upper(slice_at(text, last.start)) ? last.start + space : last.end;
}

/* Each value has a digit, an @, or a space before a capital. Takes one byte or a vector of them. */
#define IS_CUE(c, next)                             \
    ((((c) >= '0') & ((c) <= '9')) | ((c) == '@') | \
     (((c) == ' ') & ((next) >= 'A') & ((next) <= 'Z')))

static size_t find_cue(struct slice text, size_t at) {
    for (; at + sizeof(byte_vector) < text.len; at += sizeof(byte_vector)) {
        signed_vector bytes = (signed_vector)vector_at(text.data + at);
        signed_vector next = (signed_vector)vector_at(text.data + at + 1);
        unsigned cues = vector_bits((byte_vector)IS_CUE(bytes, next));
        if (cues) {
            return at + (size_t)__builtin_ctz(cues);
        }
    }
    while (at < text.len && !IS_CUE(text.data[at], slice_at(text, at + 1))) {
        at++;
    }
    return at;
}

/* Where the next token that could begin a value starts. */
static size_t next_token(struct slice text, size_t from) {
    size_t at = find_cue(text, from);
    while (at < text.len && at > from && class_of(text.data[at - 1])) {
        at--;
    }
    return at;
}

bool value_next(struct slice text, uint64_t seed, struct value *value) {
    for (size_t at = resume_at(text, value->span); (at = next_token(text, at)) < text.len; at++) {
        struct token token = token_at(text, at);
        bool is_found = false;
        if (token.classes && slice_at(text, token.span.end) == '@') {
            is_found = read_email(text, token.span.end, seed, value);
        } else if (token.classes == DIGIT) {
            is_found = len_of(token.span) <= LONGEST_CODE && read_number(text, &token, seed, value);
        } else if (token.classes & DIGIT) {
            is_found = read_code(text, token, seed, value);
        } else if (token.classes == (UPPER | LOWER)) {
            is_found = read_names(text, token, seed, value);
        }
        if (is_found) {
            return true;
        }
        at = token.span.end;
    }
    return false;
}

/* Compiling a text into patterns: its wildcards, and the modifiers that encode it. */
#include <openssl/evp.h>

#include "base/utf8.h"
#include "modifiers.h"

static void add_symbol(struct test *test, int symbol) {
    if (symbol != ANY_RUN || !test->symbol_count ||
        test->symbols[test->symbol_count - 1] != ANY_RUN) {
        *ARRAY_ADD(test->symbols, test->symbol_count) =
            (uint16_t)(test->is_cased ? symbol : to_lower(symbol));
    }
}

/* \*, \? and \\ are those characters; before anything else a backslash is itself. */
static int take_symbol(struct slice *text) {
    int byte = slice_at(slice_take(text, 1), 0);
    if (byte == '\\' && is_one_of(slice_at(*text, 0), "*?\\")) {
        return slice_at(slice_take(text, 1), 0);
    }
    if (byte == '*' || byte == '?') {
        return byte == '*' ? ANY_RUN : ANY_CHARACTER;
    }
    return byte;
}

static struct test *pattern_test(struct compiler *compiler, struct operand operand,
                                 const struct node *value, struct slice text, bool is_literal) {
    struct test *test = field_test(compiler, OP_WILDCARD, operand, value);
    if (test->is_open_before) {
        add_symbol(test, ANY_RUN);
    }
    for (int previous = ' '; text.len;) {
        int symbol = is_literal ? slice_at(slice_take(&text, 1), 0) : take_symbol(&text);
        bool starts_flag =
            (symbol == '-' || symbol == '/') && !is_alnum(previous) && is_alnum(slice_at(text, 0));
        add_symbol(test, starts_flag && operand.modifiers & HAS(WINDASH) ? ANY_DASH : symbol);
        previous = symbol;
    }
    if (test->is_open_after) {
        add_symbol(test, ANY_RUN);
    }
    return test;
}

static void add_unit(struct buffer *out, uint32_t unit, unsigned modifiers) {
    uint16_t bytes = modifiers & HAS(UTF16_BE) ? htobe16((uint16_t)unit) : htole16((uint16_t)unit);
    buffer_add(out, slice_make(&bytes, sizeof bytes));
}

static void add_utf16(struct buffer *out, struct slice text, unsigned modifiers) {
    if (modifiers & HAS(UTF16)) {
        add_unit(out, 0xfeff, modifiers);
    }
    while (text.len) {
        uint32_t code;
        slice_take(&text, size_max(utf8_peek(text, &code), 1));
        if (code > 0xffff) {
            add_unit(out, 0xd800 + ((code - 0x10000) >> 10), modifiers);
            code = 0xdc00 + (code & 0x3ff);
        }
        add_unit(out, code, modifiers);
    }
}

/* Behind `shift` unknown bytes. In a longer text, only the digits that depend on no neighbour are
 * known. */
static struct test *base64_test(struct compiler *compiler, struct operand operand,
                                const struct node *value, struct slice bytes, size_t shift) {
    size_t len = shift + bytes.len;
    uint8_t *plain = allocate(len + 1);
    uint8_t *digits = allocate(len / 3 * 4 + 5);
    memcpy(plain + shift, bytes.data, bytes.len);
    struct slice text = slice_make(digits, (size_t)EVP_EncodeBlock(digits, plain, (int)len));
    if (operand.modifiers & HAS(BASE64_OFFSET)) {
        text = slice_range(text, (shift * 8 + 5) / 6, len * 8 / 6);
    }
    struct test *test = pattern_test(compiler, operand, value, text, true);
    free(plain);
    free(digits);
    return test;
}

static struct test *encoded_test(struct compiler *compiler, struct operand operand,
                                 const struct node *value, struct slice bytes) {
    if (!(operand.modifiers & BASE64S)) {
        return pattern_test(compiler, operand, value, bytes, true);
    }
    struct test *any = test_new(compiler, OP_OR);
    for (size_t shift = 0; shift < (operand.modifiers & HAS(BASE64) ? 1U : 3U); shift++) {
        test_add(any, base64_test(compiler, operand, value, bytes, shift));
    }
    return any;
}

static bool unescape(struct slice text, struct buffer *out) {
    while (text.len) {
        int symbol = take_symbol(&text);
        if (symbol >= ANY_RUN) {
            return false;
        }
        buffer_add_byte(out, symbol);
    }
    return true;
}

struct test *text_test(struct compiler *compiler, struct operand operand,
                       const struct node *value) {
    struct slice text = slice_of(value->text);
    struct address address;
    char usual[ADDRESS_TEXT_SIZE];
    if (FIELD_BIT(operand.field) & ADDRESS_FIELDS && !(operand.modifiers & PLACEMENTS) &&
        address_parse(text, &address)) {
        text = slice_of(address_format(&address, usual)); /* Sysmon writes ::1 out in full */
    }
    if (!(operand.modifiers & (BASE64S | UTF16S))) {
        return pattern_test(compiler, operand, value, text, false);
    }
    struct buffer plain = {0};
    struct buffer wide = {0};
    bool is_plain = unescape(text, &plain);
    add_utf16(&wide, buffer_slice(&plain), operand.modifiers);
    struct test *test =
        is_plain ? encoded_test(compiler, operand, value,
                                buffer_slice(operand.modifiers & UTF16S ? &wide : &plain))
                 : compile_error(compiler, value, "a wildcard cannot be encoded; write \\* or \\?");
    buffer_free(&plain);
    buffer_free(&wide);
    return test;
}

/* The condition grammar, loosest first: or, and, not, `1 of` and `all of`, brackets. */
#include "tree.h"

enum { DEEPEST = 32, LONGEST_CONDITION = 8192 };

struct parser {
    struct compiler *compiler;
    const struct node *where;
    struct slice rest;
    int depth;
};

static struct slice peek(const struct parser *parser) {
    struct slice text = slice_trim(parser->rest);
    size_t len = 0;
    while (len < text.len && !is_space(text.data[len]) && !is_one_of(text.data[len], "()|")) {
        len++;
    }
    return slice_first(text, size_max(len, 1));
}

static struct slice take(struct parser *parser) {
    size_t len = peek(parser).len;
    parser->rest = slice_trim(parser->rest);
    return slice_take(&parser->rest, len);
}

static bool accept(struct parser *parser, const char *word) {
    return slice_is(peek(parser), word) && take(parser).len;
}

static struct test *unexpected(struct parser *parser, struct slice word) {
    if (slice_is(word, "|")) {
        return compile_error(parser->compiler, parser->where,
                             "aggregations are not supported; write a correlation rule");
    }
    if (!word.len) {
        return compile_error(parser->compiler, parser->where, "the condition ends too early");
    }
    return compile_error(parser->compiler, parser->where,
                         "\"%.*s\" in the condition names no search", (int)size_min(word.len, 60),
                         word.data);
}

static bool name_matches(const char *name, const char *pattern, bool is_quantified) {
    if (is_quantified && strcmp(pattern, "them") == 0) {
        return *name != '_';
    }
    return is_quantified && strchr(pattern, '*') ? slice_glob(slice_of(name), pattern)
                                                 : strcmp(name, pattern) == 0;
}

static struct test *parse_names(struct parser *parser, enum operation operation,
                                bool is_quantified) {
    struct compiler *compiler = parser->compiler;
    struct slice word = take(parser);
    char *pattern = string_copy(word);
    struct test *test = test_new(compiler, operation);
    for (size_t i = 0; i < compiler->search_count; i++) {
        if (name_matches(compiler->searches[i].name, pattern, is_quantified)) {
            test_add(test, compiler->searches[i].test);
        }
    }
    free(pattern);
    return test->child_count ? test : unexpected(parser, word);
}

static struct test *parse_chain(struct parser *parser, enum operation operation);

static struct test *parse_operand(struct parser *parser) {
    struct parser ahead = *parser;
    struct slice quantity = take(&ahead);
    if (accept(&ahead, "of") &&
        (slice_is(quantity, "1") || slice_is(quantity, "any") || slice_is(quantity, "all"))) {
        *parser = ahead;
        return parse_names(parser, slice_is(quantity, "all") ? OP_AND : OP_OR, true);
    }
    if (++parser->depth > DEEPEST) {
        return compile_error(parser->compiler, parser->where, "the condition is nested too deeply");
    }
    struct test *test;
    if (accept(parser, "not")) {
        test = parse_operand(parser);
        test = test_add(test_new(parser->compiler, OP_NOT), test);
    } else if (accept(parser, "(")) {
        test = parse_chain(parser, OP_OR);
        test = !test || accept(parser, ")")
                   ? test
                   : compile_error(parser->compiler, parser->where,
                                   "a bracket in the condition is not closed");
    } else {
        test = parse_names(parser, OP_OR, false);
    }
    parser->depth--;
    return test;
}

static struct test *parse_chain(struct parser *parser, enum operation operation) {
    struct test *chain = test_new(parser->compiler, operation);
    do {
        chain = test_add(chain,
                         operation == OP_OR ? parse_chain(parser, OP_AND) : parse_operand(parser));
    } while (chain && accept(parser, operation == OP_OR ? "or" : "and"));
    return chain;
}

static struct test *parse(struct compiler *compiler, const struct node *text) {
    struct parser parser = {compiler, text, slice_of(text->text), 0};
    if (parser.rest.len > LONGEST_CONDITION) {
        return compile_error(compiler, text, "the condition is too long");
    }
    struct test *test = parse_chain(&parser, OP_OR);
    struct slice rest = peek(&parser);
    if (test && rest.len && !slice_is(rest, "|")) {
        return compile_error(compiler, text, "expected `and` or `or` before \"%.*s\"",
                             (int)size_min(rest.len, 60), rest.data);
    }
    return test && rest.len ? unexpected(&parser, rest) : test;
}

struct test *compile_condition(struct compiler *compiler, const struct node *condition) {
    enum { MOST_CONDITIONS = 64 };
    size_t count = node_length(condition);
    struct test *any =
        count && count <= MOST_CONDITIONS
            ? test_new(compiler, OP_OR)
            : compile_error(compiler, condition, "expected 1 to %d conditions", MOST_CONDITIONS);
    for (size_t i = 0; i < count && any; i++) {
        any = test_add(any, parse(compiler, node_item(condition, i)));
    }
    return any;
}

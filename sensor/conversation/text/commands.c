#include "commands.h"

#include "base/text.h"

enum { MOST_STATEMENTS = 256, MOST_VARIABLES = 16 };

static bool is_in_name(int c) {
    return is_alnum(c) || c == '_';
}

/* How long the literal at the start of the text is, with its quotes; 0 if there is none. */
static size_t literal_len(struct slice text) {
    int quote = slice_at(text, 0);
    if (!is_one_of(quote, "\"'`")) {
        return 0;
    }
    size_t marks = slice_at(text, 1) == quote && slice_at(text, 2) == quote ? 3 : 1;
    for (size_t at = marks; at < text.len; at += text.data[at] == '\\' ? 2 : 1) {
        if (slice_equal(slice_range(text, at, at + marks), slice_first(text, marks))) {
            return at + marks;
        }
    }
    return text.len;
}

/* An apostrophe in a word opens no literal, but one behind a prefix such as f or b does. */
static size_t literal_len_at(struct slice text, size_t at) {
    bool is_in_word = slice_at(text, at) == '\'' && is_alnum(slice_at(text, at - 1)) &&
                      (is_alnum(slice_at(text, at - 2)) || !is_one_of(text.data[at - 1], "fbrud"));
    return is_in_word ? 0 : literal_len(slice_from(text, at));
}

/* The end of the here-document that starts with the << at `at`; or just behind that sign. */
static size_t document_end(struct slice text, size_t at) {
    size_t start = at + 2;
    while (start < at + 6 && is_one_of(slice_at(text, start), "- '\"")) {
        start++;
    }
    size_t end = start;
    while (end < start + 32 && is_upper(slice_at(text, end))) {
        end++;
    }
    struct slice rest = slice_from(text, end);
    while (end > start && rest.len &&
           !slice_equal(slice_trim(slice_split(&rest, '\n')), slice_range(text, start, end))) {
    }
    return end > start ? text.len - rest.len - (rest.len > 0) : at + 2;
}

/* A pipeline is one statement, and so are the lines inside brackets. Comments are left out. */
static struct slice take_statement(struct slice *text) {
    size_t at = 0;
    for (size_t depth = 0; at < text->len;) {
        int c = text->data[at];
        bool is_comment = (c == '#' || (c == '/' && slice_at(*text, at + 1) == '/')) &&
                          (!at || is_space(text->data[at - 1]));
        bool is_and = c == '&' && slice_at(*text, at + 1) == '&';
        if (!depth && (c == '\n' || c == ';' || is_and || is_comment)) {
            struct slice statement = slice_take(text, at);
            slice_take(text, is_comment ? slice_find_byte(*text, '\n') : (size_t)1 + is_and);
            return slice_trim(statement);
        }
        depth = is_one_of(c, "([") || (c == '{' && (depth || slice_at(*text, at + 1) != '\n'))
                    ? depth + 1
                    : size_less(depth, is_one_of(c, ")]}"));
        at = c == '<' && slice_at(*text, at + 1) == '<'
                 ? document_end(*text, at)
                 : at + size_max(literal_len_at(*text, at), c == '\\' ? 2 : 1);
    }
    return slice_trim(slice_take(text, text->len));
}

/* Takes the next literal, without its quotes, or the next word. */
static struct slice take_token(struct slice *text, bool *is_literal) {
    while (text->len && (is_space(text->data[0]) || is_one_of(text->data[0], ",()[]{}|<>\\"))) {
        slice_take(text, 1);
    }
    size_t len = literal_len(*text);
    *is_literal = len > 0;
    if (len) {
        size_t marks = len >= 6 && text->data[1] == text->data[0] ? 3 : 1;
        return slice_range(slice_take(text, len), marks, size_less(len, marks));
    }
    while (len < text->len && !is_space(text->data[len]) &&
           !is_one_of(text->data[len], "()[]{}|<>") && !literal_len_at(*text, len)) {
        len++;
    }
    return slice_take(text, len);
}

static bool uses_network(struct slice statement) {
    static const char *const programs[] = {"curl",
                                           "wget",
                                           "http",
                                           "https",
                                           "xh",
                                           "nc",
                                           "ncat",
                                           "netcat",
                                           "mail",
                                           "mailx",
                                           "mutt",
                                           "swaks",
                                           "scp",
                                           "sftp",
                                           "sendmail",
                                           "rsync",
                                           "ssh",
                                           "git",
                                           "socat",
                                           "iwr",
                                           "irm",
                                           "dig",
                                           "nslookup",
                                           "Invoke-WebRequest",
                                           "Invoke-RestMethod"};
    bool is_literal;
    for (bool is_first = true; statement.len;) {
        struct slice word = take_token(&statement, &is_literal);
        word = slice_from(word, (slice_find_last_byte(word, '/') + 1) % (word.len + 1));
        for (size_t i = 0; i < COUNT_OF(programs) && is_first && !is_literal; i++) {
            if (slice_equal(word, slice_of(programs[i]))) {
                return true;
            }
        }
        int next = slice_at(slice_trim(slice_first(statement, 8)), 0);
        is_first = next == '|' || next == '(' ||
                   (is_first && (slice_is(word, "sudo") || slice_contains(word, "=")));
    }
    return false;
}

static struct slice first_function(struct slice statement) {
    size_t end = slice_find_byte(statement, '(');
    size_t start = end;
    while (is_in_name(slice_at(statement, start - 1)) || slice_at(statement, start - 1) == '.') {
        start--;
    }
    bool is_call = end < statement.len && slice_find_any(statement, "\"'") > end;
    return is_call ? slice_range(statement, start, end) : NO_BYTES;
}

bool command_next_addressee(struct command_walk *walk, struct addressee *to) {
    while (walk->statement.len || walk->rest.len) {
        if (!walk->statement.len) {
            walk->statement = take_statement(&walk->rest);
            walk->uses_network = uses_network(walk->statement);
            walk->function = first_function(walk->statement);
        }
        bool is_literal;
        struct slice token = take_token(&walk->statement, &is_literal);
        if ((is_literal || walk->uses_network) && addressee_parse(token, to)) {
            return true;
        }
    }
    return false;
}

/* The variable that the statement sets; else nothing. */
static struct slice variable_of(struct slice statement) {
    size_t sign = slice_find_byte(statement, '=');
    struct slice before = slice_trim(slice_first(statement, sign));
    before = slice_trim(slice_first(before, before.len - slice_ends_nocase(before, "+")));
    size_t start = before.len;
    while (is_in_name(slice_at(before, start - 1))) {
        start--;
    }
    bool is_set = sign < statement.len && start <= strlen("export ") &&
                  slice_find_any(before, "(\"'-") == before.len;
    return is_set ? slice_from(before, start) : NO_BYTES;
}

static bool uses_variable(struct slice statement, struct slice name) {
    for (size_t at = 0;
         name.len && (at += slice_find(slice_from(statement, at), name)) < statement.len; at++) {
        if (!is_in_name(slice_at(statement, at - 1)) &&
            !is_in_name(slice_at(statement, at + name.len))) {
            return true;
        }
    }
    return false;
}

/* A program's own words are no data, but a command's are. */
static void add_data(struct slice statement, struct buffer *out) {
    bool is_command = uses_network(statement) || slice_contains(statement, "<<");
    for (bool is_literal; statement.len;) {
        struct slice token = take_token(&statement, &is_literal);
        if (is_literal || is_command || slice_find_byte(token, '=') + 1 < token.len) {
            buffer_add(out, token);
            buffer_add_byte(out, is_literal ? '\n' : ' ');
        }
    }
    buffer_add_byte(out, '\n');
}

/* The statements after the one that holds the addressee count if they use the variable that it
 * sets. Those before count if they set a variable that is used. */
void command_gather(struct slice text, struct slice written, struct buffer *out) {
    struct slice earlier[MOST_STATEMENTS];
    struct slice users[MOST_VARIABLES];
    size_t count = 0;
    size_t user_count = 0;
    while (text.len && user_count < MOST_VARIABLES / 2) {
        struct slice statement = take_statement(&text);
        if (user_count ? uses_variable(statement, variable_of(users[0]))
                       : text.data >= written.data + written.len) {
            users[user_count++] = statement;
        } else if (variable_of(statement).len) {
            earlier[count++ % MOST_STATEMENTS] = statement;
        }
    }
    for (size_t i = count;
         i-- > size_less(count, MOST_STATEMENTS) && user_count < MOST_VARIABLES;) {
        bool is_used = false;
        for (size_t n = 0; n < user_count; n++) {
            is_used |= uses_variable(slice_first(users[n], 4 * KIB),
                                     variable_of(earlier[i % MOST_STATEMENTS]));
        }
        users[user_count] = earlier[i % MOST_STATEMENTS];
        user_count += is_used;
    }
    for (size_t n = 0; n < user_count; n++) {
        add_data(users[n], out);
    }
}

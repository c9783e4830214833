#include "fields.h"

#include <yaml.h>

#include "base/json.h"
#include "base/prices.h"

/* Frameworks wrap a result in JSON, and MCP does so again. */
enum { DEEPEST_WRAPPING = 3 };
enum { DEEPEST_YAML = 16, LONGEST_LABEL = 32, LONGEST_LABELLED = 128 };

struct fields {
    struct allowance *allowance;
    field_handler *take;
    void *context;
    size_t wrappings;
};

static void emit(const struct fields *fields, struct result_field field) {
    field.text = slice_trim(field.text);
    if (field.text.len) {
        work_charge(fields->allowance, PRICE_CALL);
        fields->take(fields->context, &field);
    }
}

/* `[File: a.py]` starts with a bracket too. Python prints an object as `Name(member=...)`. */
static bool starts_data(struct slice text) {
    size_t at = 0;
    while (at < 8 && (is_one_of(slice_at(text, at), "{[(") || is_space(slice_at(text, at)))) {
        at++;
    }
    size_t name_end = at;
    while (is_alnum(slice_at(text, name_end)) || slice_at(text, name_end) == '_') {
        name_end++;
    }
    int next = slice_at(text, name_end);
    bool is_closed = is_one_of(slice_at(text, text.len - 1), "}])");
    return (at && (is_one_of(slice_at(text, at), "\"'") || slice_at(text, 0) == '{')) ||
           (is_closed && ((is_upper(slice_at(text, at)) && next == '(') ||
                          (at && is_digit(slice_at(text, at)) && next == ',')));
}

static bool read_data(struct fields *fields, struct slice text);

static void read_json(struct fields *fields, struct slice text) {
    struct json_reader reader = json_reader_of(text);
    struct buffer meant = {.secret = true};
    struct slice name = NO_BYTES;
    work_charge(fields->allowance, text.len * PRICE_BYTE_PARSED);
    for (struct json_token token; json_next(&reader, &token); buffer_wipe(&meant)) {
        json_unescape(token.kind >= JSON_NAME ? token.text : NO_BYTES, &meant);
        struct slice value = slice_trim(buffer_slice(&meant));
        bool is_wrapped =
            token.kind == JSON_STRING && (starts_data(value) || slice_is(name, "text"));
        if (!is_wrapped || !read_data(fields, value)) {
            emit(fields, (struct result_field){.text = value,
                                               .is_whole = token.depth || token.kind != JSON_WORD,
                                               .is_name = token.kind == JSON_NAME});
        }
        name = token.kind == JSON_NAME ? token.text : NO_BYTES;
    }
    buffer_free(&meant);
}

/* Without `fields`, it only says whether all the text is a YAML list or map. */
static bool read_yaml(const struct fields *fields, struct slice text) {
    yaml_parser_t parser;
    yaml_event_t event;
    size_t depth = 0;
    size_t scalars = 0;
    require_memory(yaml_parser_initialize(&parser) ? &parser : NULL);
    yaml_parser_set_input_string(&parser, text.data, text.len);
    bool is_valid = true;
    for (bool goes_on = true; goes_on && (is_valid = yaml_parser_parse(&parser, &event));
         yaml_event_delete(&event)) {
        depth += event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
        depth -= event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        is_valid = depth <= DEEPEST_YAML && (depth || event.type != YAML_SCALAR_EVENT);
        goes_on = is_valid && event.type != YAML_STREAM_END_EVENT;
        scalars += event.type == YAML_SCALAR_EVENT;
        if (fields && event.type == YAML_SCALAR_EVENT) {
            emit(fields, (struct result_field){
                             .text = slice_make(event.data.scalar.value, event.data.scalar.length),
                             .is_whole = true,
                             .is_name = slice_at(text, event.end_mark.index) == ':'});
        }
    }
    yaml_parser_delete(&parser);
    return is_valid && scalars;
}

/* A comment would be lost, and Markdown's headings look like one. */
static bool may_be_yaml(struct slice text) {
    struct slice first = slice_first(text, slice_find_byte(text, '\n'));
    bool starts_well =
        slice_starts(first, "- ") || slice_contains(first, ": ") || slice_ends_nocase(first, ":");
    return starts_well && first.len < text.len && !slice_contains(text, "\n#");
}

static bool read_data(struct fields *fields, struct slice text) {
    bool is_stream = slice_starts(text, "event:") || slice_starts(text, "data:");
    if ((is_stream || starts_data(text)) && fields->wrappings < DEEPEST_WRAPPING) {
        fields->wrappings++;
        read_json(fields, text);
        fields->wrappings--;
        return true;
    }
    return may_be_yaml(text) &&
           work_spend(fields->allowance, PRICE_SETUP + text.len * PRICE_BYTE_UNPACKED) &&
           read_yaml(NULL, text) && read_yaml(fields, text);
}

/* Takes the next cell of a row, in which quotes may hide the separator. */
static struct slice take_cell(struct slice *row, int separator) {
    size_t end = 0;
    for (bool is_quoted = false; end < row->len && (is_quoted || row->data[end] != separator);
         end++) {
        is_quoted ^= row->data[end] == '"' && separator == ',';
    }
    struct slice cell = slice_trim(slice_take(row, end));
    slice_take(row, 1);
    return slice_at(cell, 0) == '"' ? slice_range(cell, 1, cell.len - 1) : cell;
}

static size_t count_cells(struct slice row, int separator) {
    size_t count = 0;
    for (; row.len; count++) {
        struct slice before = row;
        take_cell(&row, separator);
        if (separator == ',' && count && is_space(before.data[0])) { /* as in a sentence */
            return 0;
        }
    }
    return count;
}

/* The separator of a table that has this line and one of its neighbours as rows; else 0. */
static int separator_of(struct slice line, struct slice before, struct slice after) {
    for (const char *separator = "|\t,"; *separator; separator++) {
        size_t cells = count_cells(line, *separator);
        if (cells >= 2 &&
            (cells == count_cells(before, *separator) || cells == count_cells(after, *separator))) {
            return *separator;
        }
    }
    return 0;
}

/* The value of a line such as `From: a@b.example`, `- **Mail:** a@b.example` or `TOKEN=abc`. */
static struct slice labelled_value(struct slice line) {
    size_t sign = slice_find_any(slice_first(line, LONGEST_LABEL), ":=");
    struct slice value = slice_from(line, sign + 1);
    while (is_one_of(slice_at(value, 0), " \t*\"'`")) {
        slice_take(&value, 1);
    }
    while (is_one_of(slice_at(value, value.len - 1), " \r*\"'`")) {
        value.len--;
    }
    bool is_label = sign && sign < size_min(line.len, LONGEST_LABEL) && slice_at(value, 0) != '/';
    return is_label && value.len <= LONGEST_LABELLED ? value : NO_BYTES;
}

static void emit_running(const struct fields *fields, struct slice text, bool is_whole) {
    emit(fields, (struct result_field){.text = text, .is_whole = is_whole, .is_running = true});
}

/* A labelled line is a field only beside another, as in a mail's head or on a card. */
static void read_lines(struct fields *fields, struct slice text, bool is_printed) {
    size_t run_start = 0;
    struct slice before = NO_BYTES;
    work_charge(fields->allowance, text.len * PRICE_BYTE_EXAMINED);
    for (struct slice rest = text, line; rest.len; before = line) {
        size_t start = text.len - rest.len;
        line = slice_trim(slice_split(&rest, '\n'));
        struct slice after = slice_trim(slice_first(rest, slice_find_byte(rest, '\n')));
        bool is_data = is_printed && starts_data(line);
        int separator = separator_of(line, before, after);
        struct slice value = labelled_value(line);
        value.len *= labelled_value(before).len || labelled_value(after).len;
        if (!is_data && !separator && !value.len) {
            continue;
        }
        emit_running(fields, slice_range(text, run_start, start), false);
        run_start = text.len - rest.len;
        if (is_data) {
            read_json(fields, line);
        } else if (!separator) {
            emit_running(fields, slice_first(line, (size_t)(value.data - line.data)), false);
            emit_running(fields, value, true);
        }
        for (struct slice row = line; !is_data && separator && row.len;) {
            emit(fields, (struct result_field){.text = take_cell(&row, separator),
                                               .is_whole = true,
                                               .is_running = true,
                                               .is_cell = true});
        }
    }
    emit_running(fields, slice_from(text, run_start), slice_find_byte(text, '\n') == text.len);
}

void fields_read(struct slice text, bool is_printed, struct allowance *allowance,
                 field_handler *take, void *context) {
    struct fields fields = {.allowance = allowance, .take = take, .context = context};
    text = slice_trim(text);
    if ((is_printed && slice_find_byte(text, '\n') < text.len) || !read_data(&fields, text)) {
        read_lines(&fields, text, is_printed);
    }
}
